package read

import (
	"iter"

	"github.com/tarnlake/tarn/internal/stackroom"
)

// step is work that mostly waits for the store, and about the memory that its result holds.
type step[T any] struct {
	bytes int64
	do    func() (T, error)
}

// ready is a step that has nothing to wait for.
func ready[T any](result T) step[T] { return step[T]{do: func() (T, error) { return result, nil }} }

// then is a step whose result, unless it fails, is passed through f.
func then[From, To any](s step[From], f func(From) To) step[To] {
	return step[To]{s.bytes, func() (none To, _ error) {
		result, err := s.do()
		if err != nil {
			return none, err
		}
		return f(result), nil
	}}
}

// attempt is a step that may have been started.
type attempt[T any] struct {
	step[T]
	done   chan struct{} // nil until it is started
	result T
	err    error
}

func (a *attempt[T]) start() {
	if a.done != nil {
		return
	}
	a.done = make(chan struct{})
	go func() {
		defer close(a.done)
		stackroom.Reserve()
		a.result, a.err = a.do()
	}()
}

func (a *attempt[T]) finish() (T, error) {
	if a.done == nil {
		return a.do()
	}
	<-a.done
	return a.result, a.err
}

// early yields the results of steps in order, up to the first error. It runs up to depth of them
// at a time, as far as the memory allows. No goroutine outlives the iteration, and a lone step needs none.
func early[T any](steps iter.Seq2[step[T], error], depth int, memory int64) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var queue []*attempt[T]
		var held int64
		defer func() {
			for _, a := range queue {
				if a.done != nil {
					<-a.done
				}
			}
		}()
		yieldFirst := func() bool {
			a := queue[0]
			queue[0], queue, held = nil, queue[1:], held-a.bytes
			result, err := a.finish()
			return yield(result, err) && err == nil
		}
		for s, err := range steps {
			if err != nil {
				s = step[T]{do: func() (none T, _ error) { return none, err }}
			}
			for len(queue) == depth || len(queue) > 0 && held+s.bytes > memory {
				if !yieldFirst() {
					return
				}
			}
			if queue, held = append(queue, &attempt[T]{step: s}), held+s.bytes; err != nil {
				break
			}
			if len(queue) > 1 {
				queue[0].start()
				queue[len(queue)-1].start()
			}
		}
		for len(queue) > 0 && yieldFirst() {
		}
	}
}

// expand yields, for each element, all that it stands for, up to the first error.
func expand[From, To any](all iter.Seq2[From, error], each func(From) ([]To, error)) iter.Seq2[To, error] {
	return func(yield func(To, error) bool) {
		for from, err := range all {
			var parts []To
			if err == nil {
				parts, err = each(from)
			}
			if err != nil {
				var none To
				yield(none, err)
				return
			}
			for i, part := range parts {
				if clear(parts[i : i+1]); !yield(part, nil) {
					return
				}
			}
		}
	}
}

// infallible yields the elements of a slice.
func infallible[T any](all []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, v := range all {
			if !yield(v, nil) {
				return
			}
		}
	}
}

func itself[T any](all []T) ([]T, error) { return all, nil }
