package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// checkOptionsFit refuses options that would do nothing on this table, or keep Java from opening it.
func checkOptionsFit(s *meta.Schema) error {
	for _, name := range slices.Sorted(maps.Keys(s.Options)) {
		if reason := misfit(s, name, s.Options[name]); reason != "" {
			return fmt.Errorf("option %s %s", name, reason)
		}
	}
	return nil
}

func misfit(s *meta.Schema, name, value string) string {
	on := !strings.EqualFold(value, "false")
	switch name {
	case "primary-key", "partition":
		return "is not needed: name these columns in the table's definition instead"
	case "merge-engine", "sequence.field", "sequence.snapshot-ordering", "streaming-read-overwrite",
		"full-compaction.delta-commits", "table-read.sequence-number.enabled":
		if on && !s.Keyed() {
			return "needs a table with a key"
		}
		if on && name == "sequence.snapshot-ordering" && (s.Options["sequence.field"] != "" || !strings.EqualFold(s.Options["write-only"], "true")) {
			return "needs write-only=true, and no sequence.field"
		}
	case "changelog-producer":
		if !s.Keyed() && !strings.EqualFold(value, "none") {
			return "needs a table with a key"
		}
		_, periodic := s.Options["full-compaction.delta-commits"]
		if strings.EqualFold(value, "lookup") && (periodic || strings.EqualFold(s.Options["streaming-read-overwrite"], "true")) {
			return "cannot be lookup with streaming-read-overwrite or full-compaction.delta-commits"
		}
	case "rowkind.field":
		if !s.Keyed() || !columnsAre(s, value, types.Char, types.VarChar) || strings.Contains(value, ",") {
			return "needs a table with a key, and a column of text"
		}
	case "clustering.incremental":
		if on && s.Keyed() {
			return "needs a table without a key"
		}
	case "manifest-sort.enabled":
		if on && len(s.PartitionKeys) == 0 {
			return "needs a table with partitions"
		}
	case "stream-scan-mode":
		if !strings.EqualFold(value, "none") {
			return "belongs to one job, not to a table"
		}
	case "record-level.time-field":
		if !columnsAre(s, value, types.Int, types.BigInt, types.Timestamp, types.TimestampLTZ) {
			return "needs a column of type INT, BIGINT or TIMESTAMP"
		}
	case "vector-field":
		if !columnsAre(s, value, types.Vector) {
			return "needs columns of type VECTOR"
		}
	}
	return ""
}

// columnsAre reports whether a comma-separated list names only columns of the given kinds.
func columnsAre(s *meta.Schema, list string, kinds ...types.Kind) bool {
	for name := range strings.SplitSeq(list, ",") {
		if at := types.IndexOf(s.Fields, strings.TrimSpace(name)); at < 0 || !slices.Contains(kinds, s.Fields[at].Type.Kind) {
			return false
		}
	}
	return true
}
