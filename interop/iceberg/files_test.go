package iceberg

import (
	"encoding/json"
	"strings"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// parquetFooters returns those of the data files in the view.
func (x *table) parquetFooters() (footers []*metadata.FileMetaData) {
	for _, path := range x.plan(nil).Files {
		reader, err := file.OpenParquetFile(strings.TrimPrefix(path, "file://"), false)
		check(x.t, err)
		footers = append(footers, reader.MetaData())
		check(x.t, reader.Close())
	}
	return footers
}

// fieldID returns the id of a column in the view's current schema.
func (x *table) fieldID(column string) int32 {
	var published struct {
		Current int `json:"current-schema-id"`
		Schemas []struct {
			ID     int `json:"schema-id"`
			Fields []struct {
				ID   int32
				Name string
			}
		}
	}
	check(x.t, json.Unmarshal(x.status().Metadata, &published))
	for _, schema := range published.Schemas {
		for _, field := range schema.Fields {
			if schema.ID == published.Current && field.Name == column {
				return field.ID
			}
		}
	}
	x.t.Fatalf("the view has no column %s", column)
	return 0
}

// halfNull reports whether a column is NULL in exactly half of some row group of the view.
func (x *table) halfNull(column string) bool {
	id := x.fieldID(column)
	for _, footer := range x.parquetFooters() {
		for _, group := range footer.RowGroups {
			for c, chunk := range group.Columns {
				stats := chunk.MetaData.Statistics
				if footer.Schema.Column(c).SchemaNode().FieldID() == id && stats != nil && 2*stats.GetNullCount() == group.NumRows {
					return true
				}
			}
		}
	}
	return false
}
