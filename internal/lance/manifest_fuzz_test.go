package lance

import (
	"maps"
	"testing"
)

func FuzzTableMetadata(f *testing.F) {
	f.Add(catalogManifest())
	f.Add(catalogManifest("flags", "1", "", "no key"))
	f.Fuzz(func(t *testing.T, file []byte) {
		metadata, err := tableMetadata(file)
		if err != nil {
			return
		}
		var pairs []string
		for key, value := range metadata {
			pairs = append(pairs, key, value)
		}
		if again, err := tableMetadata(catalogManifest(pairs...)); err != nil || !maps.Equal(again, metadata) {
			t.Fatalf("%q was written back as %q, %v", metadata, again, err)
		}
	})
}
