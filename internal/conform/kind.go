package conform

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/tarnlake/tarn/internal/engine/merge"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// RowKindColumn is the reserved column that says what each row does to its key.
const RowKindColumn = "_row_kind"

// ChangeTypeColumn is the column of the change feed that holds the name of each row's kind.
const ChangeTypeColumn = "_change_type"

var kindNames = [...]struct{ short, long string }{
	merge.Insert:       {"+I", "insert"},
	merge.UpdateBefore: {"-U", "update_before"},
	merge.UpdateAfter:  {"+U", "update_after"},
	merge.Delete:       {"-D", "delete"},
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
		if kinds[i], err = KindNamed(i, names.value(i)); err != nil {
			return nil, err
		}
	}
	return kinds, nil
}

// KindNamed reads either name of a kind, in any case. The row is for the error.
func KindNamed(row int, name []byte) (int8, error) {
	for kind, names := range kindNames {
		if bytes.EqualFold(name, []byte(names.short)) || bytes.EqualFold(name, []byte(names.long)) {
			return int8(kind), nil
		}
	}
	return 0, NewValueError(row, string(name), errNotKind)
}

// KindName returns the long name of a kind, or the number of what is none.
func KindName(kind int8) string {
	if kind < merge.Insert || kind > merge.Delete {
		return strconv.Itoa(int(kind))
	}
	return kindNames[kind].long
}
