package sim

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tarnlake/tarn/store"
)

// scheduled is a process's store. Its calls take effect on the scheduler's goroutine.
type scheduled struct {
	proc  *process
	inner store.Store
}

func (s *scheduled) do(ctx context.Context, method, name string, detail int64, effect func(partly bool) error) error {
	return s.proc.world.await(&call{ctx: ctx, proc: s.proc, method: method, name: name, detail: detail, effect: effect})
}

func (s *scheduled) URL() string { return s.inner.URL() }

func (s *scheduled) Get(ctx context.Context, name string) (data []byte, _ error) {
	err := s.do(ctx, "Get", name, 0, func(bool) (err error) {
		data, err = s.inner.Get(ctx, name)
		return err
	})
	if err != nil {
		return nil, err
	}
	return data, nil
}

func (s *scheduled) ReadAt(ctx context.Context, name string, p []byte, offset int64) error {
	return s.do(ctx, "ReadAt", name, offset, func(partly bool) error {
		if partly {
			p = p[:len(p)/2]
		}
		return s.inner.ReadAt(ctx, name, p, offset)
	})
}

func (s *scheduled) Stat(ctx context.Context, name string) (info store.Info, _ error) {
	err := s.do(ctx, "Stat", name, 0, func(bool) (err error) {
		info, err = s.inner.Stat(ctx, name)
		return err
	})
	if err != nil {
		return store.Info{}, err
	}
	return info, nil
}

func (s *scheduled) List(ctx context.Context, dir string) iter.Seq2[store.Info, error] {
	return func(yield func(store.Info, error) bool) {
		var infos []store.Info
		err := s.do(ctx, "List", dir, 0, func(partly bool) error {
			for info, err := range s.inner.List(ctx, dir) {
				if err != nil {
					return err
				}
				if info.IsDir {
					info.ModTime = time.Time{} // on disk it is by the real clock
				}
				infos = append(infos, info)
			}
			slices.SortFunc(infos, func(a, b store.Info) int { return cmp.Compare(a.Name, b.Name) })
			if infos = shuffled(s.proc.world, infos); partly {
				infos = infos[:len(infos)/2]
			}
			return nil
		})
		for _, info := range infos {
			if !yield(info, nil) {
				return
			}
		}
		if err != nil {
			yield(store.Info{}, err)
		}
	}
}

func shuffled[T any](w *world, items []T) []T {
	w.rng.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func (s *scheduled) Put(ctx context.Context, name string, data []byte) error {
	return s.do(ctx, "Put", name, 0, func(bool) error {
		return s.proc.world.medium.change(name, false, func() error { return s.inner.Put(ctx, name, data) })
	})
}

func (s *scheduled) Swap(ctx context.Context, name string, old, data []byte) error {
	return s.do(ctx, "Swap", name, 0, func(bool) error {
		return s.proc.world.medium.change(name, true, func() error { return s.inner.Swap(ctx, name, old, data) })
	})
}

func (s *scheduled) Delete(ctx context.Context, names ...string) error {
	if len(names) == 0 {
		return ctx.Err()
	}
	names = slices.Sorted(slices.Values(names))
	slices.Reverse(names) // a directory after what is in it
	w, label := s.proc.world, names[0]
	for _, name := range names[1:] {
		label += " " + strings.TrimPrefix(name, path.Dir(names[0])+"/")
	}
	return s.do(ctx, "Delete", label, 0, func(partly bool) error {
		if partly {
			names = shuffled(w, names)[:1+w.rng.IntN(len(names))]
		}
		for _, name := range names {
			if err := w.medium.change(name, true, func() error { return s.inner.Delete(ctx, name) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// Create takes no turn, since no other process can see an upload before its Commit.
func (s *scheduled) Create(ctx context.Context, name string) (store.Upload, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &upload{ctx: ctx, store: s, name: name}, nil
}

type upload struct {
	bytes.Buffer
	ctx   context.Context
	store *scheduled
	name  string
}

func (u *upload) Commit() error {
	s := u.store
	return s.do(u.ctx, "Commit", u.name, 0, func(bool) error {
		return s.proc.world.medium.change(u.name, true, func() error {
			inner, err := s.inner.Create(u.ctx, u.name)
			if err != nil {
				return err
			}
			defer inner.Abort()
			if _, err := inner.Write(u.Bytes()); err != nil {
				return err
			}
			return inner.Commit()
		})
	})
}

func (u *upload) Abort() {}
