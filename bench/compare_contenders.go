package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// contender is a program that speaks the protocol of package worker.
type contender struct {
	name, about string
	peer        string // what interop/install must install for it
	command     []string
	paimon      bool // it starts from a table that Tarn wrote, and Tarn reads back what it writes
	jvm         bool // it lives as long as the benchmark, and its rows come and go as Parquet
	hopeless    bool // its upserts would pass any limit, so it gets a shorter one
	oneCore     bool
	streams     bool // its scans keep no rows, unless they are to be checked
	s3          bool
	delay       time.Duration // added to each request to S3
}

var tools = filepath.Join(checkout, ".tools")

// A contender with no command is Tarn's worker, which is built for each run.
var contenders = []contender{
	{name: "tarn", paimon: true, about: "The Go API with its default options and memory budget, and the binary for CSV"},
	{name: "tarn-1-core", paimon: true, oneCore: true, about: "The same under `taskset`, on one core"},
	{name: "tarn-streaming", paimon: true, streams: true, about: "As `tarn`, but a scan lets go of each batch, as Java's does"},
	{name: "tarn-s3", paimon: true, s3: true, peer: "minio", about: "As `tarn` on MinIO, through a proxy that counts requests. All three share the cores"},
	{name: "tarn-s3-30ms", paimon: true, s3: true, peer: "minio", delay: 30 * time.Millisecond, about: "The same, with each request held for 30 ms by the proxy"},
	{name: "java", paimon: true, jvm: true, peer: "java", command: java("Worker.java"),
		about: "Java Paimon 2.0.0 in one JVM for the whole benchmark, with the parallel collector. A writer or reader for each core, a 2 GiB write buffer, and its own binary rows as input. Its scan visits the rows and keeps none"},
	{name: "pypaimon-rust", paimon: true, peer: "python", command: python("pypaimon", "worker.py", "pypaimon-rust"),
		about: "pypaimon 2.1.0 with its Rust core 0.4.0 on for plans, reads, writes and commits. Large batches, a 2 GiB write buffer, and a reader for each core"},
	{name: "pypaimon", paimon: true, peer: "python", command: python("pypaimon", "worker.py", "pypaimon"),
		about: "The same with the Rust core off"},
	{name: "iceberg-go", peer: "bench_go", command: []string{filepath.Join(tools, "iceberg-go", "benchworker")},
		about: "iceberg-go 0.7.0 with its Hadoop catalog. `WriteRecords` on each core for a large commit, and dictionaries only for columns with few values"},
	{name: "pyiceberg", hopeless: true, peer: "bench", command: python("bench", "worker.py", "pyiceberg"),
		about: "PyIceberg 0.12.0 with a SQLite catalog, and files small enough for each core to have one. It upserts by `overwrite` of the keys, which is less work than `upsert`"},
	{name: "deltalake", peer: "bench", command: python("bench", "worker.py", "deltalake"),
		about: "deltalake 1.6.6 with files of 16 MiB, and dictionaries only for columns with few values. It upserts by `merge`, which leaves nothing to compact"},
	{name: "pylance", peer: "lance", command: python("pylance", "worker.py", "pylance"),
		about: "pylance 14.0.2. It upserts by `merge_insert`, with no index since one makes that slower, and runs `compact_files` once, after the last"},
	{name: "pyarrow", peer: "bench", command: python("bench", "worker.py", "pyarrow"),
		about: "pyarrow 27.0.0, bare Parquet: a file and a thread for each core, and dictionaries only for columns with few values"},
	{name: "duckdb", peer: "bench", command: python("bench", "worker.py", "duckdb"),
		about: "DuckDB 1.5.5, bare Parquet: a file for each thread, and `preserve_insertion_order` off"},
}

func java(source string) []string {
	return []string{
		"java", "-XX:+UseParallelGC", "-XX:InitialRAMPercentage=40", "-XX:MaxRAMPercentage=40",
		"-cp", filepath.Join(tools, "java", "lib", "*"), filepath.Join("java", source),
	}
}

func python(environment, script string, args ...string) []string {
	return append([]string{filepath.Join(tools, environment, "bin", "python"), filepath.Join("python", script)}, args...)
}

func (c contender) isTarn() bool { return c.command == nil }

func (c contender) isBare() bool { return slices.Contains(bare, c.name) }

// install installs the peers that are needed, and builds Tarn's binary and worker.
func (c *comparison) install(ctx context.Context) error {
	peers := []string{"bench"}
	for _, who := range c.contenders {
		if who.peer != "" && !slices.Contains(peers, who.peer) {
			peers = append(peers, who.peer)
		}
	}
	if !c.installed {
		if err := runIn(ctx, checkout, "interop/install", peers...); err != nil {
			return err
		}
	}
	profile, err := filepath.Abs(filepath.Join(checkout, "cmd", "tarn", "default.pgo"))
	if err != nil {
		return err
	}
	// A check of rows alone is not worth compiling everything again.
	if _, err := os.Stat(profile); errors.Is(err, os.ErrNotExist) || c.quick || !c.pgo {
		profile, c.pgo = "off", false
	}
	return runIn(ctx, ".", "go", "build", "-pgo="+profile, "-o", c.scratch+string(filepath.Separator), "./tarnworker", "github.com/tarnlake/tarn/cmd/tarn")
}

func (c *comparison) commandOf(who contender) ([]string, error) {
	if !who.isTarn() {
		return who.command, nil
	}
	command := []string{filepath.Join(c.scratch, "tarnworker"), filepath.Join(c.scratch, "tarn")}
	if !who.oneCore {
		return command, nil
	}
	allowed, err := processStatus(os.Getpid(), "Cpus_allowed_list")
	if err != nil {
		return nil, err
	}
	first := strings.FieldsFunc(allowed, func(r rune) bool { return r == '-' || r == ',' })[0]
	return append([]string{"taskset", "-c", first}, command...), nil
}
