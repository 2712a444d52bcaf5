package options

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/suggest"
)

// Name returns the key that Java knows an option by, and under which it is stored.
func Name(key string) string {
	if key == "sequence.generation.mode" {
		return "write.sequence-number-init-mode"
	}
	return key
}

// Named returns a copy of the options that a user gave, under the keys that Java knows.
func Named(given map[string]string) (map[string]string, error) {
	named := make(map[string]string, len(given))
	for key, value := range given {
		name := Name(key)
		if other, ok := given[name]; ok && other != value {
			return nil, errs.New(errs.Invalid, "option %s is another name for %s, and is given as both %q and %q", key, name, value, other)
		}
		named[name] = value
	}
	return named, nil
}

// fixed are the options that Java's CoreOptions marks as immutable, and sequence.field, which would
// change the winner among the versions of a key that no compaction has merged yet.
var fixed = strings.Fields(`type bucket-key bucket-function.type data-file.path-directory merge-engine
	sequence.snapshot-ordering aggregation.remove-record-on-delete partial-update.remove-record-on-delete
	partial-update.remove-record-on-sequence-group rowkind.field primary-key partition dynamic-bucket.initial-buckets
	force-lookup row-tracking.enabled data-evolution.enabled index-file-in-data-file-dir blob-field
	blob-descriptor-field blob-view-field pk-clustering-override sequence.field sequence.field.sort-order`)

// Edit is the options of an existing table while a user changes them. Its errors are errs.Invalid.
type Edit struct {
	Options     map[string]string // changed in place
	Columns     []string
	Partitioned bool
	HasData     bool // the table has a snapshot
}

// Set gives an option a value. Giving it the one it has is never refused.
func (e Edit) Set(key, value string) error {
	key = Name(key)
	if key == "bucket-key" {
		names := BucketKey(map[string]string{key: value})
		for i, name := range names {
			names[i] = strings.TrimSpace(name) // Java does not
		}
		if value = strings.Join(names, ","); value == "" {
			return e.Unset(key)
		}
	}
	if stored, ok := e.Options[key]; ok && stored == value && !isFeatureFlags(key) {
		return nil
	}
	if err := e.mayChange(key); err != nil {
		return err
	}
	if err := validate(key, value, e.Columns); err != nil {
		return errs.New(errs.Invalid, "%w", err)
	}
	e.Options[key] = value
	return nil
}

// Unset gives an option its default. The key may be one that only another engine knows, if it is stored.
func (e Edit) Unset(key string) error {
	key = Name(key)
	if err := e.mayChange(key); err != nil {
		return err
	}
	if key == "bucket" && e.HasData {
		return errs.New(errs.Invalid, "option bucket cannot be unset once the table has data")
	}
	_, stored := e.Options[key]
	if _, known := lookup(key); !known && !stored {
		names := slices.Concat(slices.Sorted(maps.Keys(e.Options)), spellings(e.Columns))
		return errs.New(errs.Invalid, "unknown option %q%s", key, suggest.Hint(key, names))
	}
	delete(e.Options, key)
	return nil
}

func isFeatureFlags(key string) bool {
	_, ok := match("tarn.*-feature-flags", key)
	return ok
}

func (e Edit) mayChange(key string) error {
	switch {
	case isFeatureFlags(key):
		return errs.New(errs.Invalid, "option %s cannot be changed: it records the features that the table's files need", key)
	case key == "type" || key == "path":
		return errs.New(errs.Invalid, "option %s cannot be changed", key)
	case e.HasData && slices.Contains(fixed, key):
		return errs.New(errs.Invalid, "option %s cannot be changed once the table has data; load its rows into a new table instead", key)
	}
	return nil
}

// Finish checks the options as a whole against those that the table had. It compares what they
// mean, so that neither unsetting one nor using its older name gets past a rule.
func (e Edit) Finish(was *Options, keyed bool) (*Options, error) {
	is, err := parse(e.Options, keyed)
	if err == nil {
		err = validateRetention(e.Options)
	}
	if err != nil {
		return nil, errs.New(errs.Invalid, "%w", err)
	}
	var change string
	switch {
	case !e.HasData:
		return is, nil
	case (was.Bucket == NoFixedBuckets) != (is.Bucket == NoFixedBuckets):
		change = "bucket cannot be changed to or from -1"
	case was.IgnoreDelete && !is.IgnoreDelete:
		change = "ignore-delete cannot be switched off"
	case was.IgnoreUpdateBefore && !is.IgnoreUpdateBefore:
		change = "ignore-update-before cannot be switched off"
	// Older levels would hold rows that no vector hides, or vectors would be ignored.
	case keyed && was.DeletionVectors != is.DeletionVectors:
		change = "deletion-vectors.enabled cannot be changed in a table with a key"
	// With lookups a level holds a key's whole row, and without them only a part of it.
	case was.Lookup != is.Lookup && (is.MergeEngine != "deduplicate" || e.Options["sequence.field"] != ""):
		change = "changelog-producer cannot be changed to or from lookup with this merge engine or a sequence.field"
	// Java allows these two, and then looks for the files in directories that do not exist.
	case e.Partitioned && was.DefaultPartitionName != is.DefaultPartitionName:
		change = "partition.default-name names directories, and cannot be changed"
	case e.Partitioned && was.LegacyPartitionNames != is.LegacyPartitionNames:
		change = "partition.legacy-name names directories, and cannot be changed"
	default:
		return is, nil
	}
	return nil, errs.New(errs.Invalid, "option %s once the table has data", change)
}
