// Package worker is the protocol between the benchmark and a contender, and the contender's end of it.
//
// A worker reads one Request a line and answers each with one Reply, until its input ends. A step is
// the same request three times: with the phases "prepare", "run" and "finish". Only "run" is timed.
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// Table is the name of the one table in each directory.
const Table = "bench.rows"

const (
	Prepare = "prepare" // read the input into memory, and open the table
	Run     = "run"
	Finish  = "finish" // save the rows that were scanned, and let go of them
)

const (
	Create  = "create" // with the schema of the input
	Write   = "write"
	Scan    = "scan" // all rows, into memory
	Compact = "compact"
	LoadCSV = "load-csv" // infer the types, and create the table
	Export  = "export"   // scan without holding the rows
)

// Request is a phase of one operation on the table in Dir.
type Request struct {
	Phase    string            `json:"phase"`
	Op       string            `json:"op"`
	Dir      string            `json:"dir"`
	Endpoint string            `json:"endpoint"` // of the S3 server, if Dir is an s3:// location
	Key      []string          `json:"key"`      // none for a table that only appends
	Options  map[string]string `json:"options"`  // of a new Paimon table
	Input    string            `json:"input"`
	Commits  int               `json:"commits"` // the equal parts in which the input is written
	Memory   int64             `json:"memory"`  // Tarn's budget, if not the default
	Output   string            `json:"output"`  // where Finish saves the rows, if anywhere
	Discard  bool              `json:"discard"` // Tarn's scan keeps no rows
	Profile  string            `json:"profile"` // where Tarn saves a CPU profile, if anywhere
}

// Reply ends a phase.
type Reply struct {
	Error string `json:"error"`
	Peak  int64  `json:"peak"` // the resident bytes of a child process, if that did the work
}

// Job is a step that is ready to run. Finish may be nil.
type Job struct {
	Run    func() (Outcome, error)
	Finish func() error
}

// Outcome is what a job leaves.
type Outcome struct {
	Rows []arrow.RecordBatch
	Peak int64
}

// Preparer readies a step. The input is empty unless the step is Create or Write.
type Preparer func(ctx context.Context, r Request, input []arrow.RecordBatch) (Job, error)

// Serve answers the requests on stdin.
func Serve(prepare Preparer) error {
	s := session{prepare: prepare}
	requests, replies := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var r Request
		if err := requests.Decode(&r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		err := s.answer(context.Background(), r)
		reply := Reply{Peak: s.outcome.Peak}
		if err != nil {
			reply.Error = err.Error()
		}
		if err := replies.Encode(reply); err != nil {
			return err
		}
	}
}

type session struct {
	prepare   Preparer
	inputPath string
	input     []arrow.RecordBatch // kept, since the next run has the same
	job       Job
	outcome   Outcome
}

func (s *session) answer(ctx context.Context, r Request) (err error) {
	switch r.Phase {
	case Prepare:
		if err := s.hold(r); err != nil {
			return err
		}
		runtime.GC()
		s.job, err = s.prepare(ctx, r, s.input)
	case Run:
		s.outcome, err = s.job.Run()
	case Finish:
		if s.job.Finish != nil {
			err = s.job.Finish()
		}
		if rows := s.outcome.Rows; r.Output != "" && len(rows) > 0 {
			err = errors.Join(err, WriteStream(r.Output, rows[0].Schema(), slices.Values(rows)))
		}
		s.job, s.outcome = Job{}, Outcome{}
	default:
		err = fmt.Errorf("unknown phase %q", r.Phase)
	}
	return err
}

func (s *session) hold(r Request) (err error) {
	if r.Op != Create && r.Op != Write {
		s.inputPath, s.input = "", nil
	} else if r.Input != s.inputPath {
		s.inputPath = ""
		if s.input, err = readStream(r.Input, r.Op == Create); err == nil && r.Op == Write {
			s.inputPath = r.Input
		}
	}
	return err
}
