// Package faults runs the real binary against real faults: rivals, kills, a full disk, a read-only
// folder, and an S3 server that misbehaves. It needs Linux.
package faults

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tarnlake/tarn/interop/fakes3"
	"github.com/tarnlake/tarn/interop/minio"
)

var (
	seed = flag.Uint64("seed", 1, "chooses the keys of racing writers, and the moments of kills")

	scratch, binary string
	server          *minio.Server
	client          *s3.Client
)

func TestMain(m *testing.M) {
	if err := runAll(m); err != nil {
		log.Fatal(err)
	}
}

func runAll(m *testing.M) (err error) {
	scratch = must(os.MkdirTemp("", "tarn-faults"))
	defer func() { _ = os.RemoveAll(scratch) }()
	check(os.Chmod(scratch, 0o755)) // for the unprivileged user
	binary = filepath.Join(scratch, "tarn")
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", binary, "./cmd/tarn").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	if server, err = minio.Start(scratch); err != nil {
		return err
	}
	defer server.Kill()
	client = s3.NewFromConfig(server.Config(minio.Root), func(o *s3.Options) { o.UsePathStyle = true })
	m.Run()
	return nil
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// warehouse is a directory or a bucket, whose table is named t.
type warehouse struct {
	*testing.T
	dir, bucket string // one of them
	endpoint    string
	adjust      func(*exec.Cmd) // if set, before each process starts
}

func onDisk(t *testing.T) warehouse {
	dir := must(os.MkdirTemp(scratch, "warehouse"))
	check(os.Chmod(dir, 0o755))
	return warehouse{T: t, dir: dir, endpoint: server.Endpoint()}
}

func onS3(t *testing.T) warehouse {
	w := warehouse{T: t, bucket: strings.ToLower(rand.Text()), endpoint: server.Endpoint()}
	must(client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &w.bucket}))
	return w
}

// files lists all that is stored, hidden or not, without Tarn's help.
func (w warehouse) files() (names []string) {
	if w.bucket == "" {
		check(fs.WalkDir(os.DirFS(w.dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				names = append(names, name)
			}
			return err
		}))
		return names
	}
	for pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &w.bucket}); pages.HasMorePages(); {
		for _, object := range must(pages.NextPage(w.Context())).Contents {
			names = append(names, *object.Key)
		}
	}
	return names
}

func (w warehouse) wantFiles(want []string) {
	w.Helper()
	got := w.files()
	without := func(names, others []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
	}
	if added, gone := without(got, want), without(want, got); len(added)+len(gone) > 0 {
		w.Fatalf("%q were added, and %q are gone", added, gone)
	}
}

// process is one run of the binary.
type process struct {
	*exec.Cmd
	out, said strings.Builder
}

// command takes the arguments separated by spaces, and then any that hold one.
func (w warehouse) command(input, line string, more ...string) *process {
	ctx, cancel := context.WithTimeout(w.Context(), 5*time.Minute)
	w.Cleanup(cancel)
	location := w.dir
	if w.bucket != "" {
		location = "s3://" + w.bucket
	}
	p := &process{Cmd: exec.CommandContext(ctx, binary, append(strings.Fields(line), more...)...)}
	p.Env = append(fakes3.Environment(w.endpoint, minio.Root.AccessKeyID, minio.Root.SecretAccessKey), "TARN_WAREHOUSE="+location)
	p.Stdin, p.Stdout, p.Stderr, p.Dir = strings.NewReader(input), &p.out, &p.said, scratch
	if w.adjust != nil {
		w.adjust(p.Cmd)
	}
	return p
}

// exit starts the process if need be, and returns its exit code, which is -1 if it was killed.
func (p *process) exit() int {
	if p.Process == nil {
		check(p.Start())
	}
	if p.ProcessState == nil {
		_ = p.Wait() // the state tells
	}
	return p.ProcessState.ExitCode()
}

func (p *process) String() string {
	return fmt.Sprintf("%s: %s: %s", p.Args[1:], p.ProcessState, &p.said)
}

// snapshot returns the one that a load reports, or 0 for none.
func (p *process) snapshot() int64 {
	var report struct{ Snapshot int64 }
	check(json.Unmarshal([]byte(p.out.String()), &report))
	return report.Snapshot
}

func (w warehouse) wantExit(p *process, code int, mentions string) *process {
	w.Helper()
	if p.exit() != code || !strings.Contains(p.said.String(), mentions) {
		w.Fatalf("%s\nwant exit status %d and %q", p, code, mentions)
	}
	return p
}

func (w warehouse) run(input, line string, more ...string) *process {
	w.Helper()
	return w.wantExit(w.command(input, line, more...), 0, "")
}

const load = "load t - --input-format csv --format jsonl "

// create takes the table's options separated by spaces.
func (w warehouse) create(schema, flags, options string) {
	w.Helper()
	for option := range strings.FieldsSeq(options) {
		flags += " --option " + option
	}
	w.run("", "create t "+flags, "--schema", schema)
}

// rows returns the lines of a scan, sorted and without the header.
func (w warehouse) rows() []string {
	w.Helper()
	return slices.Sorted(slices.Values(strings.Fields(w.run("", "scan t").out.String())[1:]))
}

func (w warehouse) wantRows(want []string) {
	w.Helper()
	got, want := w.rows(), slices.Sorted(slices.Values(want))
	if slices.Equal(got, want) {
		return
	}
	for len(got) > 0 && len(want) > 0 && got[0] == want[0] {
		got, want = got[1:], want[1:]
	}
	w.Fatalf("from the first difference on, got %d rows and want %d:\n%.40q\n%.40q", len(got), len(want), got[:min(len(got), 5)], want[:min(len(want), 5)])
}

func csv(header string, rows []string) string {
	return header + "\n" + strings.Join(rows, "\n") + "\n"
}
