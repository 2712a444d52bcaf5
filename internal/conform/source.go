package conform

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// source is n values picked from a user's array. Picking by position lets one set of loops serve
// slices, dictionaries, list views and whatever lies under a NULL parent, and never touches the
// array's reference count.
type source struct {
	array   arrow.Array // nil for a column that was not given
	n       int
	from    int              // the first position, when picks is nil
	picks   []int            // a position or noValue for each value; nil for a run
	excused func(i int) bool // whether value i may be missing from a NOT NULL column; may be nil
	borrow  bool             // whether the result may share the array's memory

	// Set by resolve.
	present []byte // bitmap of the values that are not NULL; nil if all
	gaps    int
}

const noValue = -1

var (
	errNull      = errors.New("NULL is not allowed")
	errMalformed = errors.New("the Arrow array is malformed")
)

// position returns where value i is in the array, or noValue.
func (s *source) position(i int) int {
	if s.picks == nil {
		return s.from + i
	}
	return s.picks[i]
}

func (s *source) has(i int) bool { return s.present == nil || bitutil.BitIsSet(s.present, i) }

// resolve looks through encodings, finds the NULLs, and checks them against t.
func (s *source) resolve(t types.Type) error {
	if err := s.decode(t); err != nil {
		return err
	}
	s.findGaps()
	if !t.NotNull || s.gaps == 0 {
		return nil
	}
	for i := range s.n {
		if !s.has(i) && (s.excused == nil || !s.excused(i)) {
			return NewValueError(i, "NULL", errNull)
		}
	}
	return nil
}

// decode replaces an encoded array with the plain one that holds its values.
func (s *source) decode(t types.Type) (err error) {
	for err == nil {
		switch a := s.array.(type) {
		case nil, *array.Null:
			s.array = array.NewBuilder(memory.NewGoAllocator(), t.Arrow()).NewArray()
			s.picks = slices.Repeat([]int{noValue}, s.n)
		case array.ExtensionArray:
			s.array = a.Storage()
		case *array.Dictionary:
			err = s.redirect(a.Dictionary(), a.GetValueIndex)
		case *array.RunEndEncoded:
			err = s.redirect(a.Values(), a.GetPhysicalIndex)
		default:
			return nil
		}
	}
	return err
}

func (s *source) redirect(values arrow.Array, index func(position int) int) error {
	picks := make([]int, s.n)
	for i := range picks {
		if p := s.position(i); p == noValue || s.array.IsNull(p) {
			picks[i] = noValue
		} else if picks[i] = index(p); picks[i] < 0 || picks[i] >= values.Len() {
			return errMalformed
		}
	}
	s.array, s.picks = values, picks
	return nil
}

func (s *source) findGaps() {
	validity := s.array.NullBitmapBytes()
	if s.n == 0 || s.picks == nil && len(validity) == 0 {
		return
	}
	s.present = make([]byte, bitutil.BytesForBits(int64(s.n)))
	if s.picks == nil {
		bitutil.CopyBitmap(validity, s.array.Data().Offset()+s.from, s.n, s.present, 0)
	}
	for i, p := range s.picks {
		if p != noValue && s.array.IsValid(p) {
			bitutil.SetBit(s.present, i)
		}
	}
	if s.gaps = s.n - bitutil.CountSetBits(s.present, 0, s.n); s.gaps == 0 {
		s.present = nil
	}
}

// share returns a run of the array's memory if s may borrow it, and otherwise a copy.
func share[T any](s *source, run []T) []T {
	if s.borrow {
		return slices.Clip(run)
	}
	return slices.Clone(run)
}

// pick returns the values of a fixed-width array, which must not be changed if s borrows. NULLs
// become zero, which passes every check.
func pick[T arrow.FixedWidthType](s source) []T {
	if s.n == s.gaps {
		return make([]T, s.n)
	}
	values := arrow.GetValues[T](s.array.Data(), 1)
	if s.picks == nil && s.gaps == 0 {
		return share(&s, values[s.from:s.from+s.n])
	}
	out := make([]T, s.n)
	for i := range out {
		if s.has(i) {
			out[i] = values[s.position(i)]
		}
	}
	return out
}

// refuse returns the error for value i of a scalar array.
func (s *source) refuse(i int, cause error) error {
	p := s.position(i)
	if numeral := numerals(s.array); numeral != nil {
		return NewValueError(i, string(numeral(nil, p)), cause)
	}
	return NewValueError(i, s.array.ValueStr(p), cause)
}
