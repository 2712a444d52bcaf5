package cli

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/tarnlake/tarn"
	"github.com/tarnlake/tarn/internal/cli/output"
	"github.com/tarnlake/tarn/internal/intake"
)

// streamResult is the report of one commit of load --commit-every.
type streamResult struct {
	loadResult
	LastLine int64 `json:"last_line"` // where the last row so far starts
}

// streamError ends a load that may have made commits. It says which, so nothing may replace it.
type streamError struct {
	cause   error
	account string
}

func (e streamError) Unwrap() error { return e.cause }

func (e streamError) Error() string {
	if errors.As(e.cause, new(interrupted)) {
		return "interrupted; " + e.account
	}
	return fmt.Sprintf("%v; %s", e.cause, e.account)
}

// span is a run of the input's rows.
type span struct {
	rows  int64  // without those set aside
	place string // of the last, which may have been set aside; empty if there is none
	line  int64
}

// stream is one run of load --commit-every.
type stream struct {
	*loader
	signalled context.Context // ends at any signal
	graceful  bool            // SIGTERM ends the input, and not the work
	writer    *tarn.Writer
	created   bool

	waiting, settled span
	snapshot         int64
	shown            atomic.Int64 // rows, for the status line
	reported, muted  bool
}

func (l *loader) runStream(cmd *cobra.Command) error {
	for _, flag := range []string{"sync", "overwrite", "add-columns", "writer", "checkpoint"} {
		if cmd.Flags().Changed(flag) {
			return usagef("--commit-every cannot be used with --%s", flag)
		}
	}
	if format, _ := l.namedFormat(); l.toFile() || format.Binary() {
		return usagef("--commit-every never completes a file of reports; print them to stdout, as text or with --format jsonl")
	}
	// Part of a file is not a finished load, so only a lone pipe may be ended early with success.
	s := &stream{loader: l, signalled: cmd.Context(), graceful: len(l.paths) == 1 && isStream(l.paths[0])}
	ctx, cancel := context.WithCancel(context.WithoutCancel(s.signalled))
	defer cancel()
	stop := make(chan struct{})
	defer context.AfterFunc(s.signalled, func() {
		if s.abandoned() != nil {
			cancel()
		} else {
			close(stop)
		}
	})()
	if err := l.openRejects(); err != nil {
		return err
	}
	defer l.close(l.rejects)
	l.watchInput()
	l.read.Stop = stop
	return s.run(ctx)
}

// isStream is isPipe, but sees through a file that was redirected to stdin.
func isStream(path string) bool {
	if info, err := os.Stdin.Stat(); path == "-" && err == nil {
		return !info.Mode().IsRegular()
	}
	return isPipe(path)
}

// abandoned returns the signal that forbids further commits, if one has come.
func (s *stream) abandoned() error {
	cause := context.Cause(s.signalled)
	if signal, ok := errors.AsType[interrupted](cause); ok && signal.signal == syscall.SIGTERM && s.graceful {
		return nil
	}
	return cause
}

func (s *stream) run(ctx context.Context) error {
	in, err := intake.Open(ctx, s.paths, s.read)
	if err != nil {
		return err
	}
	defer s.close(in)
	if err := s.open(ctx); err != nil {
		return err
	}
	defer s.close(s.writer)
	fields, err := fieldsOf(s.writer.Definition().Columns)
	if err != nil {
		return err
	}
	reading, stopReading := context.WithCancel(ctx)
	var reader sync.WaitGroup
	defer reader.Wait()
	defer stopReading()
	arrivals := make(chan arrival) // unbuffered, so that a slow table holds the producer back
	reader.Go(func() { forward(reading, in.Batches(reading, fields, intake.ReadOptions{}), arrivals) })
	if err := s.pump(ctx, arrivals); err != nil {
		return s.explain(err)
	}
	return nil
}

// open makes a missing table before any row is read: a pipe's rows would be lost with a race to
// create it.
func (s *stream) open(ctx context.Context) error {
	cat, err := s.catalog(ctx)
	if err != nil {
		return err
	}
	table, err := cat.Table(ctx, s.table)
	if errors.Is(err, tarn.ErrNotFound) {
		if s.given.Columns == nil {
			return usagef("--commit-every cannot wait for every row to infer columns, so pass --schema or create the table first: %v", err)
		}
		table, err = cat.Create(ctx, s.table, s.given)
		if s.created = err == nil; errors.Is(err, tarn.ErrExists) {
			table, err = cat.Table(ctx, s.table)
		}
	}
	if err != nil {
		return err
	}
	if s.writer, err = table.NewWriter(ctx, nil); err != nil {
		return err
	}
	if err := agree(table.Name(), s.writer.Definition(), s.given); err != nil {
		return errors.Join(err, s.writer.Close())
	}
	return nil
}

type arrival struct {
	batch intake.Batch
	err   error
}

func forward(ctx context.Context, batches iter.Seq2[intake.Batch, error], to chan<- arrival) {
	defer close(to)
	for batch, err := range batches {
		select {
		case to <- arrival{batch, err}:
		case <-ctx.Done():
			return
		}
	}
}

// pump writes rows as they arrive, and commits them at each tick and at the end.
func (s *stream) pump(ctx context.Context, arrivals <-chan arrival) error {
	tick := time.NewTimer(s.commitEvery)
	defer tick.Stop()
	status := meter("Streaming", func() reading { return reading{rows: s.shown.Load()} })
	s.stderr.show(status)
	for {
		select {
		case next, more := <-arrivals:
			if !more {
				return s.commit(ctx, !s.reported)
			}
			if err := s.take(ctx, next); err != nil {
				return err
			}
		case <-tick.C:
			if err := s.commit(ctx, false); err != nil {
				return err
			}
			s.stderr.show(status)     // a report has cleared it
			tick.Reset(s.commitEvery) // from now, so that slow commits do not leave one batch to each
		}
	}
}

func (s *stream) take(ctx context.Context, next arrival) error {
	if next.err != nil {
		return next.err
	}
	rows, err := s.put(ctx, s.writer, next.batch)
	if err != nil {
		return err
	}
	s.waiting.rows += rows
	s.waiting.place, s.waiting.line = next.batch.Last()
	s.shown.Add(rows)
	return nil
}

// commit commits and reports the rows that wait. If none do, it reports only when asked to.
func (s *stream) commit(ctx context.Context, evenIfEmpty bool) (err error) {
	if err := s.abandoned(); err != nil || s.waiting.place == "" && !evenIfEmpty {
		return err
	}
	r := streamResult{loadResult{Table: fullName(s.table), Rows: s.waiting.rows, Created: s.created && !s.reported}, s.waiting.line}
	if r.setAside, err = s.rejects.sync(); err != nil {
		return err
	}
	if r.Rows > 0 {
		snapshot, err := s.writer.Commit(ctx, nil)
		if err != nil {
			return err
		}
		r.Snapshot, s.snapshot = snapshotID(snapshot.ID), max(s.snapshot, snapshot.ID)
	}
	s.waiting.rows += s.settled.rows
	s.settled, s.waiting, s.reported = s.waiting, span{}, true
	s.print(ctx, r)
	return nil
}

// print only warns of a failure: the rows matter more than their reports.
func (s *stream) print(ctx context.Context, r result) {
	if s.muted {
		return
	}
	if err := s.printResult(interruptible(ctx, s.stdout), r); err != nil {
		s.muted = true
		s.stdout.closed.Store(false) // which would hide a later failure
		if ctx.Err() == nil {
			s.warnf("the load goes on, but its reports are lost: %v", err)
		}
	}
}

// explain adds to a failure what is in the table and what is not.
func (s *stream) explain(err error) error {
	unknown := errors.Is(err, tarn.ErrOutcomeUnknown)
	if signal := s.abandoned(); signal != nil && !unknown {
		err = signal
	}
	account, rest := "nothing was committed", ""
	if s.snapshot != 0 {
		account = fmt.Sprintf("committed %s, through %s (snapshot %d)", output.Count(s.settled.rows, "row"), s.settled.place, s.snapshot)
		rest = ", and nothing after that"
	}
	if unknown {
		doubt := fmt.Sprintf("%s, through %s, may or may not be in the table", output.Count(s.waiting.rows, "row"), s.waiting.place)
		if rest = "; the next " + doubt; s.snapshot == 0 {
			return streamError{err, doubt}
		}
	}
	return streamError{err, account + rest}
}
