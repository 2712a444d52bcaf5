package icebergrest

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/compat/baseline"
	"github.com/tarnlake/tarn/store"
)

// TestBaseline asks each route about a table that exists, and lists the status and keys of its answer.
func TestBaseline(t *testing.T) {
	f := newFixture(t, store.Disk(t.TempDir()), nil, "db.t")
	f.commit("db.t")
	fill := strings.NewReplacer("{namespace}", "db", "{table}", "t", "{view}", "v")
	var lines []string
	for _, pattern := range f.handler.(*handler).patterns {
		if strings.HasPrefix(pattern, "/") {
			continue // a pattern for every method is a refusal, which a later release may lift
		}
		w := f.do(fill.Replace(pattern) + " {}")
		lines = append(lines, fmt.Sprintf("%s, status %d", pattern, w.Code))
		var answer object
		if w.Body.Len() > 0 {
			f.check(json.Unmarshal(w.Body.Bytes(), &answer))
		}
		for key := range answer {
			lines = append(lines, fmt.Sprintf("%s, key %s", pattern, key))
		}
	}
	baseline.Check(t, "../api/rest.txt", lines)
}
