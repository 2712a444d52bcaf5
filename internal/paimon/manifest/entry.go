// Package manifest reads and writes Paimon's manifests, manifest lists and index manifests: Avro
// container files, taken and returned as bytes.
//
// Files are written with the schemas of Java Paimon 2.0 and read by field name against their own,
// so older and newer writers are understood. Damage is errs.Corrupt; the caller names the file.
package manifest

import (
	"encoding/binary"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tarnlake/tarn/internal/paimon/avro"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Maybe is a value that a file may leave out.
type Maybe[T any] struct {
	Value T
	Valid bool
}

// Some returns a Maybe that holds v.
func Some[T any](v T) Maybe[T] { return Maybe[T]{Value: v, Valid: true} }

// Kind says whether an entry adds its file to the table or takes it away.
type Kind uint8

// The kinds, as stored.
const (
	Add Kind = iota
	Delete
)

// The values of File.Source.
const (
	SourceAppend  = 0
	SourceCompact = 1
)

// File describes a data file.
type File struct {
	Name                     string
	Size, Rows               int64
	MinKey, MaxKey           []byte // binary rows, exact
	KeyStats, ValueStats     Stats
	MinSequence, MaxSequence int64
	SchemaID                 int64
	Level                    int32
	ExtraFiles               []string
	CreationTime             Maybe[int64] // milliseconds on the writer's wall clock; not an instant
	DeleteRows               Maybe[int64]
	EmbeddedIndex            []byte
	Source                   Maybe[int32]
	StatsColumns             Maybe[[]string] // the columns of ValueStats; all of them if not Valid
	ExternalPath             Maybe[string]
	FirstRowID               Maybe[int64]
	WriteColumns             Maybe[[]string]
}

// KeyRange returns the first and last key of a keyed table's file. They share the memory of f.
func (f *File) KeyRange(key []types.Field) (binrow.Range, error) {
	keys, err := binrow.DecodeRange(key, f.MinKey, f.MaxKey)
	if err != nil {
		return keys, fmt.Errorf("read the key range of %s: %w", f.Name, err)
	}
	return keys, nil
}

// MayRetract reports whether a keyed table's file can hold rows that remove their key.
func (f *File) MayRetract() bool { return !f.DeleteRows.Valid || f.DeleteRows.Value > 0 }

// Entry is a row of a manifest.
type Entry struct {
	Kind                 Kind
	Partition            []byte // a binary row
	Bucket, TotalBuckets int32
	File                 File
}

// Identity is what a DELETE shares with the ADD that it cancels. It owns its memory.
type Identity string

// Identity returns the identity of e.
func (e *Entry) Identity() Identity {
	var buffer [256]byte
	return Identity(e.AppendIdentity(buffer[:0]))
}

// AppendIdentity appends the bytes of e's Identity, with which a map can be searched without
// allocating.
func (e *Entry) AppendIdentity(dst []byte) []byte {
	f := &e.File
	dst = avro.AppendBytes(dst, e.Partition)
	dst = binary.AppendVarint(dst, int64(e.Bucket))
	dst = binary.AppendVarint(dst, int64(f.Level))
	dst = avro.AppendBytes(dst, f.Name)
	dst = appendNames(dst, f.ExtraFiles)
	dst = avro.AppendBytes(dst, f.EmbeddedIndex)
	return avro.AppendBytes(dst, f.ExternalPath.Value)
}

// Clone returns a copy of e that shares no memory with it.
func (e *Entry) Clone() Entry {
	c := *e
	f := &c.File
	rows := [...]*[]byte{
		&c.Partition, &f.MinKey, &f.MaxKey, &f.EmbeddedIndex,
		&f.KeyStats.Min, &f.KeyStats.Max, &f.ValueStats.Min, &f.ValueStats.Max,
	}
	lists := [...]*[]string{&f.ExtraFiles, &f.StatsColumns.Value, &f.WriteColumns.Value}

	size := len(f.Name) + len(f.ExternalPath.Value)
	for _, row := range rows {
		size += len(*row)
	}
	for _, list := range lists {
		for _, name := range *list {
			size += len(name)
		}
	}
	memory := make([]byte, 0, size)
	f.Name = carveString(&memory, f.Name)
	f.ExternalPath.Value = carveString(&memory, f.ExternalPath.Value)
	for _, row := range rows {
		*row = carve(&memory, *row)
	}
	for _, list := range lists {
		*list = slices.Clone(*list)
		for i, name := range *list {
			(*list)[i] = carveString(&memory, name)
		}
	}
	counts := make([]int64, 0, len(f.KeyStats.Nulls)+len(f.ValueStats.Nulls))
	f.KeyStats.Nulls = carve(&counts, f.KeyStats.Nulls)
	f.ValueStats.Nulls = carve(&counts, f.ValueStats.Nulls)
	return c
}

// carve copies s to the end of memory, so that many slices cost one allocation. Nil stays nil.
func carve[T any](memory *[]T, s []T) []T {
	if s == nil {
		return nil
	}
	start := len(*memory)
	*memory = append(*memory, s...)
	return slices.Clip((*memory)[start:])
}

func carveString(memory *[]byte, s string) string {
	start := len(*memory)
	*memory = append(*memory, s...)
	return asString((*memory)[start:])
}

// asString returns a string that lasts as long as b is left alone.
func asString(b []byte) string {
	if len(b) == 0 {
		return ""
	}
	return unsafe.String(&b[0], len(b))
}
