package write

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/engine/commit"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/manifest"
)

// stream is the sink of an append table with one directory, whose rows need no buffer.
type stream struct {
	*Writer
	out *roller
	// An upload spans many calls, so it has a context of its own, which ends with that of a
	// call only while the call lasts.
	life context.Context
	end  context.CancelCauseFunc
}

func newStream(ctx context.Context, w *Writer) (sink, error) {
	to, err := w.files.place(binrow.Empty, 0, w.permit.Options.Bucket)
	if err != nil {
		return nil, err
	}
	s := &stream{Writer: w, out: w.files.roller(to, w.budget.rowGroup+w.budget.buffer)}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	return s, nil
}

func (s *stream) during(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })
}

func (s *stream) add(ctx context.Context, b column.Batch) error {
	defer s.during(ctx)()
	return s.out.write(s.life, b)
}

func (s *stream) finish(ctx context.Context) ([]manifest.Entry, commit.Start, error) {
	defer s.during(ctx)()
	var (
		start commit.Start
		begin errgroup.Group
	)
	begin.Go(func() (err error) {
		start, err = commit.Begin(ctx, s.permit, nil, s.opts.Overwrite)
		return err
	})
	added, err := s.out.finish()
	err = cmp.Or(begin.Wait(), err)
	return added, start, err
}

func (s *stream) release() error {
	s.out.abandon()
	s.end(nil)
	return nil
}
