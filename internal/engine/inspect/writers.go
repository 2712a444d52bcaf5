package inspect

import (
	"context"

	"github.com/tarnlake/tarn/internal/engine/checkpoint"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

var asBytes = cell[[]byte]{types.Bytes, addValue[[]byte]}

// ofMark makes a column of a checkpoint that may be nil.
func ofMark[V any](mark func(*checkpoint.State) *checkpoint.Mark, get func(*checkpoint.Mark) manifest.Maybe[V]) func(*checkpoint.State) manifest.Maybe[V] {
	return func(s *checkpoint.State) manifest.Maybe[V] {
		if m := mark(s); m != nil {
			return get(m)
		}
		return manifest.Maybe[V]{}
	}
}

func lastMark(s *checkpoint.State) *checkpoint.Mark { return s.Last }

func markNumber(m *checkpoint.Mark) manifest.Maybe[int64] { return manifest.Some(m.Number) }

var writerColumns = []columnOf[*checkpoint.State]{
	required("id", asText, func(s *checkpoint.State) string { return s.Writer }),
	optional("checkpoint", asLong, ofMark(lastMark, markNumber)),
	optional("snapshot", asLong, ofMark(lastMark, func(m *checkpoint.Mark) manifest.Maybe[int64] { return nonZero(m.Snapshot) })),
	optional("time", asInstant, ofMark(lastMark, func(m *checkpoint.Mark) manifest.Maybe[int64] { return manifest.Some(m.TimeMillis) })),
	optional("payload", asBytes, ofMark(lastMark, func(m *checkpoint.Mark) manifest.Maybe[[]byte] {
		return manifest.Maybe[[]byte]{Value: m.Payload, Valid: len(m.Payload) > 0}
	})),
	optional("checkpoint_in_doubt", asLong, ofMark((*checkpoint.State).Doubt, markNumber)),
}

func writers(ctx context.Context, at State, emit func(*checkpoint.State) error) error {
	all, err := checkpoint.All(ctx, at.View)
	for i := 0; i < len(all) && err == nil; i++ {
		err = emit(all[i])
	}
	return err
}
