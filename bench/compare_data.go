package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// corpus is a data set: one of the sources in python/sources.py, or a share of it.
type corpus struct {
	name, about string
	source      string
	share       float64
	key         []string
}

// The small come first, and help to warm the JVM.
var corpora = []corpus{
	{"runways", "OurAirports' 45,040 runways of 2023, in 20 columns with many NULLs", "runways", 1, []string{"id"}},
	{"orders-slice", "75,000 rows of `orders`, which pypaimon can merge in the time allowed", "orders", 0.05, []string{"o_orderkey"}},
	{"orders", "TPC-H at scale 1: 1,500,000 rows of 9 columns, in key order", "orders", 1, []string{"o_orderkey"}},
	{"wide", "500,000 rows of 41 columns, some with NULLs, under random UUIDs as text", "wide", 1, []string{"id"}},
	{"narrow-tenth", "The first 1,000,000 rows of `narrow`", "narrow", 0.1, []string{"id"}},
	{"narrow", "10,000,000 rows of 4 columns, under random 63-bit keys", "narrow", 1, []string{"id"}},
	{"lineitem", "TPC-H at scale 1: 6,001,215 rows of 16 columns, in the order of a key of two columns", "lineitem", 1, []string{"l_orderkey", "l_linenumber"}},
}

func corpusNamed(name string) corpus {
	return corpora[slices.IndexFunc(corpora, func(d corpus) bool { return d.name == name })]
}

// library makes the inputs, keeps them between runs, and knows the rows that a table must hold.
type library struct {
	dir, airports string
	scale         float64
	process       *process
}

// errand is a request to python/library.py.
type errand struct {
	Op      string   `json:"op"`
	Source  string   `json:"source"`
	Scale   float64  `json:"scale"`
	Shape   string   `json:"shape"`
	Commits int      `json:"commits"`
	Key     []string `json:"key"`
	Inputs  []string `json:"inputs"`
	Output  string   `json:"output"`
}

func openLibrary(scale float64, airports string) (*library, error) {
	// Another generator may make other rows.
	generator, err := os.ReadFile(filepath.Join("python", "sources.py"))
	if err != nil {
		return nil, err
	}
	version := sha256.Sum256(generator)
	dir, err := filepath.Abs(filepath.Join(tools, "bench-data", fmt.Sprintf("%x-scale-%g", version[:4], scale)))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	p, err := startProcess(python("bench", "library.py", airports))
	if err != nil {
		return nil, err
	}
	return &library{dir, airports, scale, p}, nil
}

// lacks says why a data set cannot be made, if it cannot.
func (l *library) lacks(d corpus) string {
	if _, err := os.Stat(l.airports); d.source == "runways" && err != nil {
		return "the OurAirports files were not found; name their directory with --airports"
	}
	return ""
}

// cached returns the path of a file, which the errand makes unless an earlier one has.
func (l *library) cached(ctx context.Context, name string, e errand) (string, error) {
	path := filepath.Join(l.dir, name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	e.Output = filepath.Join(l.dir, fmt.Sprintf("part-%d-%s", os.Getpid(), name))
	if err := l.process.ask(ctx, e, new(struct{})); err != nil {
		_ = os.Remove(e.Output)
		return "", fmt.Errorf("make %s: %w", name, err)
	}
	return path, os.Rename(e.Output, path)
}

// rows returns the path of an Arrow stream, to be written in that many commits.
func (l *library) rows(ctx context.Context, d corpus, shape string, commits int) (string, error) {
	e := errand{Op: "generate", Source: d.source, Scale: l.scale * d.share, Shape: shape, Commits: commits, Key: d.key}
	if shape != shapeAll {
		all, err := l.rows(ctx, d, shapeAll, 1)
		if err != nil {
			return "", err
		}
		e.Inputs = []string{all}
	}
	return l.cached(ctx, fmt.Sprintf("%s-%s-%d.arrows", d.name, shape, commits), e)
}

// converted returns the path of the same rows in the format of another extension.
func (l *library) converted(ctx context.Context, d corpus, stream, extension string) (string, error) {
	return l.cached(ctx, stem(stream)+extension, errand{Op: "convert", Source: d.source, Inputs: []string{stream}})
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

var errWrongRows = errors.New("wrong rows")

// expected returns the digest of the rows of the streams, or with a key of the last row of each key.
func (l *library) expected(ctx context.Context, streams, key []string) ([]byte, error) {
	name := fmt.Sprintf("key-%d", len(key))
	for _, stream := range streams {
		name += "+" + stem(stream)
	}
	saved, err := l.cached(ctx, name+".sum", errand{Op: "expect", Inputs: streams, Key: key})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(saved)
}

// check fails unless a file holds the expected rows, in any order.
func (l *library) check(ctx context.Context, path string, streams, key []string) error {
	want, err := l.expected(ctx, streams, key)
	if err != nil {
		return err
	}
	var got struct{ Sum string }
	if err := l.process.ask(ctx, errand{Op: "digest", Inputs: []string{path, streams[0]}}, &got); err != nil {
		return fmt.Errorf("%w: %w", errWrongRows, err)
	}
	if got.Sum != string(want) {
		return fmt.Errorf("%w: %s, want %s", errWrongRows, got.Sum, want)
	}
	return nil
}
