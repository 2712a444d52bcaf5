package meta

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
)

// FuzzJSONFiles reads the same bytes as each kind of file. What is read can be written, and is
// then read and written as the same.
func FuzzJSONFiles(f *testing.F) {
	f.Add(plainSchema)
	f.Add(`{"id":0,"fields":[{"id":0,"name":"k","type":"INT NOT NULL"},{"id":1,"name":"n\t","type":{"type":"ARRAY","element":"DATE"}},` +
		`{"id":2,"name":"v","type":"INT"},{"id":3,"name":"s","type":"INT"}],"partitionKeys":[],"primaryKeys":["k"],` +
		`"options":{"merge-engine":"partial-update","fields.s.sequence-group":"v","fields.v.aggregate-function":"sum","bucket-key":"k"}}`)
	f.Add(history(1, 1)[SnapshotPath(1)])
	f.Add(`{"nextSnapshot":4,"tarnReadSnapshotMillis":5}`)
	f.Add("1")
	f.Fuzz(func(t *testing.T, text string) {
		ctx := t.Context()
		holding := func(text string) files {
			return files{SchemaPath(0): text, SnapshotPath(1): text, "tag/tag-t": text, "consumer/consumer-c": text}
		}
		isRead := func(name string, err error) bool {
			refused := errors.Is(err, errs.Corrupt) || errors.Is(err, errs.Unsupported)
			if err != nil && (!refused || !strings.Contains(err.Error(), name)) {
				t.Fatalf("%s: %v", name, err)
			}
			return err == nil
		}
		r := holding(text).store(t)
		if schema, err := ReadSchema(ctx, r, 0); isRead(SchemaPath(0), err) {
			schema.FileFields(false)
			schema.BucketFields()
			if rules, err := schema.MergeRules(); err == nil {
				rules.KeepsRetractions()
			}
			written := must.Get(schema.Encode())
			if again := must.Get(must.Get(ReadSchema(ctx, holding(string(written)).store(t), 0)).Encode()); !bytes.Equal(again, written) {
				t.Fatalf("%s became %s", written, again)
			}
		}
		if snapshot, err := ReadTag(ctx, r, "t"); isRead("tag/tag-t", err) {
			written := must.Get(snapshot.Encode())
			if again := must.Get(must.Get(ReadTag(ctx, holding(string(written)).store(t), "t")).Encode()); !bytes.Equal(again, written) {
				t.Fatalf("%s became %s", written, again)
			}
		}
		_, err := FindSnapshot(ctx, r, 1)
		isRead(SnapshotPath(1), err)
		_, err = Consumers(ctx, r)
		isRead("consumer/consumer-c", err)

		hinted := history(2, 3)
		hinted[LatestHint] = text
		if latest := must.Get(LatestSnapshot(ctx, hinted.store(t))); latest.ID != 3 {
			t.Fatalf("the hint made snapshot %d the latest", latest.ID)
		}
	})
}
