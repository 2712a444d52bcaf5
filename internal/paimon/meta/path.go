package meta

import (
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// ManifestPath returns where a manifest, a manifest list or an index manifest lies.
func ManifestPath(name string) string { return "manifest/" + name }

// PartitionPath returns a partition's directories, "k=v/k=v", or "" in a table without
// partitions. A value whose spelling differs from one JVM to another is errs.Unsupported.
func PartitionPath(s *Schema, o *options.Options, partition []byte) (string, error) {
	fields := s.PartitionFields()
	if len(fields) == 0 {
		return "", nil
	}
	values, err := binrow.Decode(nil, fields, partition)
	if err != nil {
		return "", fmt.Errorf("read partition: %w", err)
	}
	dirs := make([]string, len(fields))
	for i, f := range fields {
		if dirs[i], err = PartitionDir(f, values[i], o); err != nil {
			return "", err
		}
	}
	return strings.Join(dirs, "/"), nil
}

// PartitionDir returns the directory, "k=v", of one partition column's value.
func PartitionDir(f types.Field, v types.Value, o *options.Options) (string, error) {
	text, err := partitionText(f.Type, v, o)
	if err != nil {
		return "", errs.New(errs.Unsupported, "partition column %q: %w", f.Name, err)
	}
	if strings.TrimFunc(text, IsJavaSpace) == "" {
		text = o.DefaultPartitionName
	}
	return escape(f.Name) + "=" + escape(text), nil
}

// BucketDir returns the directory of a bucket's data files, from the table's root.
func BucketDir(s *Schema, o *options.Options, partition []byte, bucket int32) (string, error) {
	dir, err := PartitionPath(s, o, partition)
	if err != nil {
		return "", err
	}
	last := fmt.Sprintf("bucket-%d", bucket)
	if bucket == options.PostponeBuckets {
		last = "bucket-postpone"
	}
	return path.Join(o.DataDirectory, dir, last), nil
}

// DataPath returns where a data file lies, from the table's root.
func DataPath(s *Schema, o *options.Options, partition []byte, bucket int32, name string) (string, error) {
	if !plainName(name) {
		return "", errs.New(errs.Corrupt, "%q is not the name of a data file", name)
	}
	dir, err := BucketDir(s, o, partition, bucket)
	if err != nil {
		return "", err
	}
	return dir + "/" + name, nil
}

// IndexPath returns where an index file lies, unless the table keeps them beside data files.
func IndexPath(name string) (string, error) {
	if !plainName(name) {
		return "", errs.New(errs.Corrupt, "%q is not the name of an index file", name)
	}
	return "index/" + name, nil
}

// plainName reports whether name is one element of a path.
func plainName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\\\x00") && utf8.ValidString(name)
}

func escape(s string) string {
	var out []byte
	for _, c := range []byte(s) {
		if c < ' ' || c == 0x7F || strings.IndexByte(`"#%'*/:=?\{}[]^`, c) >= 0 {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

// IsJavaSpace is Character.isWhitespace, which leaves out the spaces that do not break.
func IsJavaSpace(r rune) bool {
	if r == 0x00A0 || r == 0x2007 || r == 0x202F {
		return false
	}
	return unicode.Is(unicode.Z, r) || '\t' <= r && r <= '\r' || 0x1C <= r && r <= 0x1F
}
