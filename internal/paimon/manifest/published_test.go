package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/avro/avrotest"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/types"
	"github.com/tarnlake/tarn/internal/shareddata"
)

// published is a file that another implementation wrote.
type published struct {
	path   string
	data   []byte
	layout *layout
	table  string // its directory, if it has one
}

func eachPublished(t *testing.T, check func(*testing.T, published)) {
	root := shareddata.Path(t, "paimon")
	paths := slices.Concat(must(filepath.Glob(root+"/metadata/*.avro")), must(filepath.Glob(root+"/warehouse/*/*/manifest/*manifest*")))
	for _, path := range paths {
		p := published{path: path, data: must(os.ReadFile(path)), layout: manifestLayout}
		if dir := filepath.Dir(path); filepath.Base(dir) == "manifest" {
			p.table = filepath.Dir(dir)
		}
		if name := filepath.Base(path); strings.HasPrefix(name, "manifest-list") {
			p.layout = listLayout
		} else if strings.HasPrefix(name, "index") {
			p.layout = indexLayout
		}
		t.Run(strings.TrimPrefix(path, root), func(t *testing.T) {
			if !bytes.HasPrefix(p.data, []byte("ORC")) {
				check(t, p)
			} else if _, err := p.layout.open(p.data); !errors.Is(err, errs.Unsupported) {
				t.Errorf("ORC fails with %v", err)
			}
		})
	}
}

type tableSchema struct {
	Fields                     []types.Field
	PartitionKeys, PrimaryKeys []string
	Options                    map[string]string
}

func (p published) schema(t *testing.T, id int64) (s tableSchema) {
	path := filepath.Join(p.table, "schema", fmt.Sprint("schema-", id))
	if err := json.Unmarshal(must(os.ReadFile(path)), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

// branch returns the directory whose snapshot added a manifest, as each branch numbers its own schemas.
func (p published) branch(t *testing.T) string {
	for _, path := range must(filepath.Glob(p.table + "/branch/*/snapshot/snapshot-*")) {
		var s struct{ DeltaManifestList string }
		if err := json.Unmarshal(must(os.ReadFile(path)), &s); err != nil {
			t.Fatal(err)
		}
		rows := must(DecodeList(must(os.ReadFile(filepath.Join(p.table, "manifest", s.DeltaManifestList)))))
		if slices.ContainsFunc(rows, func(m Meta) bool { return m.Name == filepath.Base(p.path) }) {
			return filepath.Dir(filepath.Dir(path))
		}
	}
	return p.table
}

func (s tableSchema) pick(names []string) (fields []types.Field) {
	known := slices.Concat(s.Fields, must(types.ParseFields("_ROW_ID BIGINT, _SEQUENCE_NUMBER BIGINT"))) // of tracked rows
	for _, name := range names {
		fields = append(fields, known[types.IndexOf(known, name)])
	}
	return fields
}

func (s tableSchema) key() []types.Field {
	return s.pick(slices.DeleteFunc(slices.Clone(s.PrimaryKeys), func(name string) bool { return slices.Contains(s.PartitionKeys, name) }))
}

func TestPublishedFilesAreRewrittenWithNothingLost(t *testing.T) {
	sameSchema := map[*layout]bool{}
	eachPublished(t, func(t *testing.T, p published) {
		var ours []byte
		switch p.layout {
		case listLayout:
			ours = must(EncodeList(must(DecodeList(p.data)), ""))
		case indexLayout:
			ours = must(EncodeIndex(must(DecodeIndex(p.data)), ""))
		default:
			entries := must(decodeEntries(p.data, DecodeOptions{}))
			// Any partition can be read as numbers, and its bounds play no part here.
			ours, _ = encodeEntries(t, slices.Repeat(oneInt, must(binrow.Arity(entries[0].Partition))), "", entries...)
		}
		want, theirSchema, theirErr := avrotest.Read(p.data)
		got, ourSchema, ourErr := avrotest.Read(ours)
		if err := errors.Join(theirErr, ourErr); err != nil {
			t.Fatal(err)
		}
		for _, record := range want {
			nullUnknownCounts(record)
		}
		wantEqual(t, got, want)
		sameSchema[p.layout] = sameSchema[p.layout] || ourSchema == theirSchema
	})
	wantEqual(t, sameSchema, map[*layout]bool{manifestLayout: true, listLayout: true, indexLayout: true})
}

// nullUnknownCounts makes the one change that rewriting should. Java stores -1 where Parquet gave it
// no null count, but reads only null as unknown.
func nullUnknownCounts(value any) {
	record, _ := value.(map[string]any)
	counts, _ := record["_NULL_COUNTS"].([]any)
	for i, count := range counts {
		if count == int64(-1) {
			counts[i] = nil
		}
	}
	for _, field := range record {
		nullUnknownCounts(field)
	}
}

func TestAnOlderListHasNoBounds(t *testing.T) {
	for file, want := range map[string]bool{"manifest-list-v09.avro": false, "manifest-list-v11.avro": true} {
		m := must(DecodeList(must(os.ReadFile(shareddata.Path(t, "paimon/metadata/"+file)))))[0]
		wantEqual(t, []bool{m.MinBucket.Valid, m.MaxBucket.Valid, m.MinLevel.Valid, m.MaxLevel.Valid}, slices.Repeat([]bool{want}, 4))
	}
}

func TestBoundsEqualThoseOfPublishedLists(t *testing.T) {
	eachPublished(t, func(t *testing.T, p published) {
		if p.layout != listLayout || p.table == "" {
			return
		}
		for _, want := range must(DecodeList(p.data)) {
			schema := p.schema(t, 0)
			b := NewBounds(schema.pick(schema.PartitionKeys))
			if err := Decode(must(os.ReadFile(filepath.Join(p.table, "manifest", want.Name))), DecodeOptions{}, b.Add); err != nil {
				t.Fatal(err)
			}
			got := b.Meta()
			got.Name, got.Size = want.Name, want.Size
			if !want.MinBucket.Valid {
				want.MinBucket, want.MaxBucket, want.MinLevel, want.MaxLevel = got.MinBucket, got.MaxBucket, got.MinLevel, got.MaxLevel
			}
			if !want.MinRowID.Valid {
				want.MinRowID, want.MaxRowID = got.MinRowID, got.MaxRowID
			}
			wantEqual(t, got, want)
		}
	})
}

func TestPublishedRowsAreEncodedAndBucketedAlike(t *testing.T) {
	bucketed := 0
	eachPublished(t, func(t *testing.T, p published) {
		if p.layout != manifestLayout || p.table == "" {
			return
		}
		p.table = p.branch(t)
		recode := func(fields []types.Field, rows ...[]byte) {
			for _, row := range rows {
				wantEqual(t, binrow.Encode(fields, must(binrow.Decode(nil, fields, row))), row)
			}
		}
		for _, e := range must(decodeEntries(p.data, DecodeOptions{})) {
			f, schema := e.File, p.schema(t, e.File.SchemaID)
			key, columns := schema.key(), schema.Fields
			for _, names := range []Maybe[[]string]{f.WriteColumns, f.StatsColumns} {
				if names.Valid {
					columns = schema.pick(names.Value)
				}
			}
			recode(schema.pick(schema.PartitionKeys), e.Partition)
			recode(key, f.MinKey, f.MaxKey, f.KeyStats.Min, f.KeyStats.Max)
			recode(columns, f.ValueStats.Min, f.ValueStats.Max)
			if len(key) > 0 && e.TotalBuckets > 1 && schema.Options["bucket-key"] == "" {
				bucketed++
				for _, row := range [][]byte{f.MinKey, f.MaxKey} {
					wantEqual(t, must(binrow.NewBucketer(key, "")).Bucket(must(binrow.Decode(nil, key, row)), e.TotalBuckets), e.Bucket)
				}
			}
		}
	})
	if bucketed == 0 {
		t.Error("no table has several buckets")
	}
}
