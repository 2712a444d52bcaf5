package footer

import (
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

func FuzzDecode(f *testing.F) {
	chunk := Chunk{Column: Column{Path: []string{"a"}, Encodings: []format.Encoding{format.Plain}, Statistics: Statistics{Max: []byte("z")}}}
	f.Add(AppendSealed(nil, File{
		Schema:    []Element{{Name: "table", Children: 1}, {Name: "a", Logical: format.LogicalType{Value: &format.DecimalType{Precision: 4}}}},
		RowGroups: []RowGroup{{Rows: 3, Chunks: []Chunk{chunk}}},
	}))
	f.Add(Append(nil, &Page{CompressedSize: 9, Data: thrift.New(DataPage{Values: 3})}))
	f.Add(Append(nil, &format.OffsetIndex{PageLocations: []format.PageLocation{{Offset: 4, CompressedPageSize: 9}}}))
	f.Add(Append(nil, &format.ColumnIndex{NullPages: []bool{false}, MinValues: [][]byte{{1}}, MaxValues: [][]byte{{2}}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		Intact(data)
		if file, err := DecodeFile(data); err == nil {
			file.IndexIntact(len(file.Schema), 0, data)
			if len(file.Schema)+len(file.RowGroups) > len(data) {
				t.Fatalf("%d bytes hold %d elements and %d row groups", len(data), len(file.Schema), len(file.RowGroups))
			}
		}
		if locations, _ := DecodeLocations(data); len(locations) > len(data) {
			t.Fatalf("%d bytes hold %d locations", len(data), len(locations))
		}
		if n, err := Decode(data, new(format.ColumnIndex)); err == nil && n > len(data) {
			t.Fatalf("an index takes %d of %d bytes", n, len(data))
		}
		if page, n, err := DecodePage(data); err == nil {
			if again, _, err := DecodePage(data[:n]); err != nil || again != page {
				t.Fatalf("the header %+v alone reads as %+v, %v", page, again, err)
			}
		}
	})
}
