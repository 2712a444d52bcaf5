package conform

import (
	"bytes"
	"errors"

	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// RowKindColumn is the reserved column that says what each row does to its key.
const RowKindColumn = "_row_kind"

var kindNames = [...][2][]byte{
	merge.Insert:       {[]byte("+I"), []byte("insert")},
	merge.UpdateBefore: {[]byte("-U"), []byte("update_before")},
	merge.UpdateAfter:  {[]byte("+U"), []byte("update_after")},
	merge.Delete:       {[]byte("-D"), []byte("delete")},
}

var errNotKind = errors.New("not a row kind: use +I, -U, +U or -D; insert, update_before, update_after or delete; or the integers 0 to 3")

// rowKinds reads a column of integers or of names.
func rowKinds(s source) ([]int8, error) {
	t := types.Type{Kind: types.TinyInt, NotNull: true}
	if err := s.resolve(t); err != nil {
		return nil, err
	}
	if numerals(s.array) == nil {
		return namedKinds(s)
	}
	kinds, err := numbers[int8](s, t)
	for i, kind := range kinds {
		if kind < merge.Insert || kind > merge.Delete {
			return nil, s.refuse(i, errNotKind)
		}
	}
	return kinds, err
}

func namedKinds(s source) ([]int8, error) {
	names, err := pack(s, types.String)
	if err != nil {
		return nil, err
	}
	kinds := make([]int8, s.n)
	for i := range kinds {
		if kinds[i] = kindNamed(names.value(i)); kinds[i] < 0 {
			return nil, NewValueError(i, string(names.value(i)), errNotKind)
		}
	}
	return kinds, nil
}

func kindNamed(name []byte) int8 {
	for kind, names := range kindNames {
		if bytes.EqualFold(name, names[0]) || bytes.EqualFold(name, names[1]) {
			return int8(kind)
		}
	}
	return -1
}
