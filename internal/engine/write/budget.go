package write

import (
	"cmp"

	"github.com/tarnlake/tarn/internal/column"
)

// budget shares out a writer's memory. The shares leave a quarter or more unused, since Go's
// collector by default lets the heap grow to twice what is live.
type budget struct {
	workers  int
	buffer   int64
	merges   int64 // over all workers, beside a full buffer
	rowGroup int64 // over all workers, beside a full buffer
	piece    int64 // the most that a sink takes at once
	batch    int64

	lobby, indexes int64 // with dynamic buckets
}

// A larger buffer has so many pieces that gathering from them is slower than a spill.
const maxBufferBytes = 1 << 30

// A batch costs some hundred bytes for each column, and as much time, however few its rows are.
const batchBytesPerColumn = 2 << 10

func newBudget(memory int64, columns int) budget {
	memory = cmp.Or(memory, column.DefaultMemory)
	batch := max(min(memory/256, 2<<20), min(int64(columns)*batchBytesPerColumn, memory/16), 64<<10)
	return budget{
		workers:  column.Workers(memory),
		buffer:   min(memory/2, maxBufferBytes),
		merges:   memory / 16,
		rowGroup: memory / 8,
		piece:    max(min(memory/32, 16<<20), batch),
		batch:    batch,
	}
}

func (b budget) withLobby() budget {
	b.buffer, b.lobby, b.indexes = b.buffer/2, b.buffer/2, b.buffer/4
	return b
}
