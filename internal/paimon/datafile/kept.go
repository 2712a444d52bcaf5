package datafile

import (
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarnlake/tarn/internal/paimon/datafile/footer"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// maxKeptDictionaries is the bytes of dictionaries that a File keeps. A dictionary can take a
// hundred times as long to read as the page that needs it.
const maxKeptDictionaries = 4 << 20

// chunkID names a chunk of a file.
type chunkID struct{ group, leaf int }

func (f *File) chunk(id chunkID) *footer.Chunk { return &f.meta.RowGroups[id.group].Chunks[id.leaf] }

// MemorySize estimates the bytes that the File holds. It grows as Pages and reads of selected rows
// leave indexes and dictionaries for the next.
func (f *File) MemorySize() int64 {
	const perElement, perChunk = 256, 128 // the tree's nodes, and small slices
	size := sizeOf[File]() + len(f.meta.Schema)*(sizeOf[footer.Element]()+perElement) + cap(f.whole) + f.footerBytes
	for _, g := range f.meta.RowGroups {
		size += len(g.Chunks) * (sizeOf[footer.Chunk]() + perChunk)
	}
	f.kept.mu.RLock()
	defer f.kept.mu.RUnlock()
	return int64(size + f.kept.indexBytes + f.kept.dictionaryBytes)
}

// OnGrowth has grown called whenever MemorySize may have risen. It is set before the File is shared.
func (f *File) OnGrowth(grown func()) { f.kept.grown = grown }

// kept is what a File has parsed beyond its footer. Nothing in it changes once it is there.
type kept struct {
	mu                          sync.RWMutex
	chunks                      map[chunkID]keptChunk
	indexBytes, dictionaryBytes int
	grown                       func() // may be nil
}

type keptChunk struct {
	offsets    *offsetIndex
	dictionary *entries
	pages      *typedPages
}

// typedPages is a column index, read as one type.
type typedPages struct {
	typ   types.Type
	pages []Page
}

func (k *kept) get(id chunkID) keptChunk {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.chunks[id]
}

func (k *kept) update(id chunkID, change func(*keptChunk)) {
	if k.grown != nil {
		defer k.grown() // once unlocked
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.chunks == nil {
		k.chunks = map[chunkID]keptChunk{}
	}
	c, ok := k.chunks[id]
	if !ok {
		const perEntry = 256
		k.indexBytes += perEntry
	}
	change(&c)
	k.chunks[id] = c
}

func (k *kept) keepOffsets(id chunkID, x *offsetIndex) {
	k.update(id, func(c *keptChunk) {
		if c.offsets == nil {
			c.offsets, k.indexBytes = x, k.indexBytes+cap(x.pages)*sizeOf[format.PageLocation]()
		}
	})
}

func (k *kept) keepDictionary(id chunkID, d *entries) {
	k.update(id, func(c *keptChunk) {
		if bytes := k.dictionaryBytes + cap(d.data) + 4*cap(d.offsets); c.dictionary == nil && bytes <= maxKeptDictionaries {
			c.dictionary, k.dictionaryBytes = d, bytes
		}
	})
}

func (k *kept) keepPages(id chunkID, t types.Type, pages []Page) {
	bytes := cap(pages) * sizeOf[Page]()
	for i := range pages {
		bytes += len(pages[i].Stats.Min.Bytes()) + len(pages[i].Stats.Max.Bytes())
	}
	k.update(id, func(c *keptChunk) {
		if c.pages == nil {
			c.pages, k.indexBytes = &typedPages{t, pages}, k.indexBytes+bytes
		}
	})
}
