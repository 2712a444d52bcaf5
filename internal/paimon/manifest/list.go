package manifest

import "github.com/tarnlake/tarn/internal/paimon/avro"

// Meta is a row of a manifest list. Its bounds cover both the ADD and the DELETE entries of the
// manifest; older writers left out those that are Maybes.
type Meta struct {
	Name                 string
	Size, Added, Deleted int64
	PartitionStats       Stats
	SchemaID             int64 // the highest among the entries
	MinBucket, MaxBucket Maybe[int32]
	MinLevel, MaxLevel   Maybe[int32]
	MinRowID, MaxRowID   Maybe[int64]
}

// EncodeList returns a manifest list. The codec is a value of the option manifest.compression.
func EncodeList(rows []Meta, codec string) ([]byte, error) {
	return encodeAll(listLayout, rows, codec, appendMeta)
}

// DecodeList returns the rows of a manifest list, which share no memory with data.
func DecodeList(data []byte) ([]Meta, error) { return decodeAll(listLayout, data, readMeta) }

func appendMeta(dst []byte, m *Meta) []byte {
	dst = avro.AppendBytes(dst, m.Name)
	dst = avro.AppendLong(dst, m.Size)
	dst = avro.AppendLong(dst, m.Added)
	dst = avro.AppendLong(dst, m.Deleted)
	dst = appendStats(dst, &m.PartitionStats)
	dst = avro.AppendLong(dst, m.SchemaID)
	for _, bound := range [...]Maybe[int32]{m.MinBucket, m.MaxBucket, m.MinLevel, m.MaxLevel} {
		dst = appendMaybe(dst, bound, avro.AppendLong)
	}
	return appendMaybe(appendMaybe(dst, m.MinRowID, avro.AppendLong), m.MaxRowID, avro.AppendLong)
}

func readMeta(r *reader, plan *step) (m Meta) {
	r.fields(plan, func(s *step) {
		switch s.field {
		case listVersion:
			r.version(listLayout)
		case listName:
			m.Name = r.string()
		case listSize:
			m.Size = r.count(s)
		case listAdded:
			m.Added = r.count(s)
		case listDeleted:
			m.Deleted = r.count(s)
		case listPartitionStats:
			r.stats(s, &m.PartitionStats)
		case listSchemaID:
			m.SchemaID = r.Long()
		case listMinBucket:
			m.MinBucket = Some(r.Int())
		case listMaxBucket:
			m.MaxBucket = Some(r.Int())
		case listMinLevel:
			m.MinLevel = Some(r.Int())
		case listMaxLevel:
			m.MaxLevel = Some(r.Int())
		case listMinRowID:
			m.MinRowID = Some(r.Long())
		case listMaxRowID:
			m.MaxRowID = Some(r.Long())
		}
	})
	return m
}
