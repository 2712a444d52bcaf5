package manifest

import "github.com/tarnlake/tarn/internal/paimon/avro"

// IndexEntry is a row of an index manifest.
type IndexEntry struct {
	Kind         Kind
	Partition    []byte
	Bucket       int32
	Type         string // such as HASH or DELETION_VECTORS
	Name         string
	Size, Rows   int64
	Vectors      Maybe[[]DeletionVector]
	ExternalPath Maybe[string]
	Global       Maybe[GlobalIndex]
}

// DeletionVector locates the deleted rows of one data file within an index file.
type DeletionVector struct {
	DataFile       string
	Offset, Length int32
	Cardinality    Maybe[int64]
}

// GlobalIndex describes an index over a range of row ids.
type GlobalIndex struct {
	FirstRow, LastRow     int64
	FieldID               int32
	ExtraFieldIDs         Maybe[[]int32]
	IndexMeta, SourceMeta []byte
}

// EncodeIndex returns an index manifest. The codec is a value of the option manifest.compression.
func EncodeIndex(rows []IndexEntry, codec string) ([]byte, error) {
	return encodeAll(indexLayout, rows, codec, appendIndexEntry)
}

// DecodeIndex returns the rows of an index manifest, which share no memory with data.
func DecodeIndex(data []byte) ([]IndexEntry, error) {
	return decodeAll(indexLayout, data, readIndexEntry)
}

func appendIndexEntry(dst []byte, e *IndexEntry) []byte {
	dst = avro.AppendLong(dst, int(e.Kind))
	dst = appendRow(dst, e.Partition)
	dst = avro.AppendLong(dst, e.Bucket)
	dst = avro.AppendBytes(dst, e.Type)
	dst = avro.AppendBytes(dst, e.Name)
	dst = avro.AppendLong(dst, e.Size)
	dst = avro.AppendLong(dst, e.Rows)
	dst = appendMaybe(dst, e.Vectors, func(dst []byte, vectors []DeletionVector) []byte {
		return avro.AppendArray(dst, vectors, appendVector)
	})
	dst = appendMaybe(dst, e.ExternalPath, avro.AppendBytes)
	return appendMaybe(dst, e.Global, appendGlobalIndex)
}

func appendVector(dst []byte, v DeletionVector) []byte {
	dst = avro.AppendBytes(append(dst, valueBranch), v.DataFile)
	dst = avro.AppendLong(dst, v.Offset)
	dst = avro.AppendLong(dst, v.Length)
	return appendMaybe(dst, v.Cardinality, avro.AppendLong)
}

func appendGlobalIndex(dst []byte, g GlobalIndex) []byte {
	dst = avro.AppendLong(dst, g.FirstRow)
	dst = avro.AppendLong(dst, g.LastRow)
	dst = avro.AppendLong(dst, g.FieldID)
	dst = appendMaybe(dst, g.ExtraFieldIDs, func(dst []byte, ids []int32) []byte {
		return avro.AppendArray(dst, ids, avro.AppendLong)
	})
	return appendBytesOrNull(appendBytesOrNull(dst, g.IndexMeta), g.SourceMeta)
}

func readIndexEntry(r *reader, plan *step) (e IndexEntry) {
	r.fields(plan, func(s *step) {
		switch s.field {
		case indexVersion:
			r.version(indexLayout)
		case indexKind:
			e.Kind = r.kind()
		case indexPartition:
			e.Partition = r.Bytes()
		case indexBucket:
			e.Bucket = r.Int()
		case indexType:
			e.Type = r.string()
		case indexName:
			e.Name = r.string()
		case indexSize:
			e.Size = r.count(s)
		case indexRows:
			e.Rows = r.Long()
		case indexVectors:
			e.Vectors.Valid = true
			r.each(s, func() { e.Vectors.Value = append(e.Vectors.Value, readVector(r, s.item)) })
		case indexExternalPath:
			e.ExternalPath = Some(r.string())
		case indexGlobal:
			e.Global = Some(readGlobalIndex(r, s))
		}
	})
	return e
}

func readVector(r *reader, plan *step) (v DeletionVector) {
	r.fields(plan, func(s *step) {
		switch s.field {
		case vectorDataFile:
			v.DataFile = r.string()
		case vectorOffset:
			v.Offset = r.Int()
		case vectorLength:
			v.Length = r.Int()
		case vectorCardinality:
			v.Cardinality = Some(r.Long())
		}
	})
	return v
}

func readGlobalIndex(r *reader, plan *step) (g GlobalIndex) {
	r.fields(plan, func(s *step) {
		switch s.field {
		case globalFirstRow:
			g.FirstRow = r.Long()
		case globalLastRow:
			g.LastRow = r.Long()
		case globalFieldID:
			g.FieldID = r.Int()
		case globalExtraFieldIDs:
			g.ExtraFieldIDs.Valid = true
			r.each(s, func() { g.ExtraFieldIDs.Value = append(g.ExtraFieldIDs.Value, r.Int()) })
		case globalIndexMeta:
			g.IndexMeta = r.Bytes()
		case globalSourceMeta:
			g.SourceMeta = r.Bytes()
		}
	})
	return g
}
