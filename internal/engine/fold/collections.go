package fold

import (
	"bytes"
	"slices"
	"unicode/utf16"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarnlake/tarn/internal/column"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// list is an array or a map, as positions among the elements of all versions. Where Java's order
// is that of a hash table, elements keep the order in which they first came.
type list = maybe[[]int32]

// collector holds the elements of a column of arrays or maps.
type collector struct {
	*aggregate
	elements arrow.Array
	members  []arrow.Array // of the rows in an array or a map, if it holds rows
	key      []arrow.Array // what makes two elements the same
	encode   column.Encoder
	scratch  []byte
}

func (a *aggregate) foldCollections(values arrow.Array, ends []int, steps []step) (arrow.Array, error) {
	c := newCollector(a, array.MakeFromData(values.Data().Children()[0]))
	offsets := column.Offsets(values.Data())
	f := c.function()
	f.value = func(row int) list {
		l := list{valid: values.IsValid(row)}
		for e := offsets[row]; e < offsets[row+1] && l.valid; e++ {
			l.value = append(l.value, e)
		}
		return l
	}
	// Each element of a result has one source, or in a nested partial update one for each member.
	var chosen []int32
	var members [][]int32
	resultEnds, valid := []int32{0}, make([]byte, (len(ends)+7)/8)
	err := apply(a, f, ends, steps, func(l list) (err error) {
		if n := len(resultEnds) - 1; l.valid {
			valid[n/8] |= 1 << (n % 8)
		}
		if a.Name == "nested_partial_update" {
			members, err = c.overlay(members, l.value)
			resultEnds = append(resultEnds, int32(len(members[0])))
			return err
		}
		chosen = append(chosen, l.value...)
		resultEnds = append(resultEnds, int32(len(chosen)))
		return nil
	})
	if err != nil {
		return nil, err
	}
	buffers := []*memory.Buffer{memory.NewBufferBytes(valid), memory.NewBufferBytes(arrow.GetBytes(resultEnds))}
	children := []arrow.ArrayData{c.gather(chosen, members)}
	return array.MakeFromData(array.NewData(values.DataType(), len(ends), buffers, children, array.UnknownNullCount, 0)), nil
}

func newCollector(a *aggregate, elements arrow.Array) *collector {
	c := &collector{aggregate: a, elements: elements, key: []arrow.Array{elements}}
	rows := elements
	if a.field.Type.Kind == types.Map {
		pairs := elements.(*array.Struct)
		c.key, rows = []arrow.Array{pairs.Field(0)}, pairs.Field(1)
	}
	if rows, ok := rows.(*array.Struct); ok {
		for i := range rows.NumField() {
			c.members = append(c.members, rows.Field(i))
		}
	}
	if len(a.NestedKey) > 0 {
		c.key = column.Batch{Columns: c.members}.Select(a.NestedKey).Columns
	}
	c.encode = column.Batch{Columns: c.key}.Encoder()
	return c
}

func (c *collector) gather(chosen []int32, members [][]int32) arrow.ArrayData {
	if members == nil {
		var spans []column.Span
		for _, e := range chosen {
			spans = column.AppendSpan(spans, column.Span{Row: e, Len: 1})
		}
		return column.Gather([]arrow.Array{c.elements}, spans).Data()
	}
	children := make([]arrow.ArrayData, len(members))
	for i, f := range c.field.Type.Elem.Fields {
		children[i] = pick(f.Type, c.members[i], members[i]).Data()
	}
	return array.NewData(c.elements.DataType(), len(members[0]), []*memory.Buffer{nil}, children, 0, 0)
}

func (c *collector) function() function[list] {
	concat := skippingNulls(func(x, y []int32) ([]int32, error) { return append(x, y...), nil })
	retracting := func(op func(x, y []int32) ([]int32, error)) func(result, old list) (list, error) {
		return func(result, old list) (list, error) {
			if !result.valid {
				return result, nil
			}
			return skippingNulls(op)(result, old)
		}
	}
	switch c.Name {
	case "collect":
		f := function[list]{add: concat, retract: retracting(c.removeOnce), unordered: true}
		if c.Distinct {
			f.add = func(result, newer list) (_ list, err error) {
				result, _ = concat(result, newer) // it cannot fail
				result.value, err = c.upsert(nil, result.value, len(result.value))
				return result, err
			}
		}
		return f
	case "merge_map":
		merge := func(x, y []int32) ([]int32, error) { return c.upsert(x, y, len(x)+len(y)) }
		return function[list]{add: skippingNulls(merge), retract: retracting(c.removeAll)}
	case "merge_map_with_keytime":
		return function[list]{add: skippingNulls(c.mergeByTime)}
	case "nested_update":
		return function[list]{add: c.updateRows, retract: retracting(c.removeAll)}
	}
	return function[list]{add: concat}
}

// identity is valid until the next call.
func (c *collector) identity(e int32) []byte {
	c.scratch = c.encode(c.scratch[:0], int(e))
	return c.scratch
}

// admits applies the rule for nested keys that hold a NULL, and leaves out rows that are NULL.
func (c *collector) admits(e int32) (bool, error) {
	switch {
	case c.Name != "nested_update" && c.Name != "nested_partial_update":
		return true, nil
	case c.elements.IsNull(int(e)):
		return false, nil
	case len(c.NestedKey) == 0 || c.NullKeys == "merge" || !slices.ContainsFunc(c.key, func(a arrow.Array) bool { return a.IsNull(int(e)) }):
		return true, nil
	case c.NullKeys == "error":
		return false, errs.New(errs.Invalid, "a nested key holds a NULL")
	}
	return false, nil
}

// upsert lets each newer element replace its like, or follow the others while there are fewer than limit.
func (c *collector) upsert(result, newer []int32, limit int) ([]int32, error) {
	var out []int32
	at := make(map[string]int, len(result))
	for i, e := range slices.Concat(result, newer) {
		if ok, err := c.admits(e); err != nil {
			return nil, err
		} else if !ok {
			continue
		}
		switch j, known := at[string(c.identity(e))]; {
		case known && compareRows(c.members, c.NestedOrder, int(e), int(out[j])) >= 0:
			out[j] = e
		case !known && (i < len(result) || len(out) < limit):
			at[string(c.scratch)], out = len(out), append(out, e)
		}
	}
	return out, nil
}

func (c *collector) updateRows(result, newer list) (_ list, err error) {
	switch {
	case !newer.valid:
		return result, nil
	case len(c.NestedKey) > 0:
		result.value, err = c.upsert(result.value, newer.value, c.Limit)
	case len(result.value) < c.Limit:
		isNull := func(e int32) bool { return c.elements.IsNull(int(e)) }
		room, rows := c.Limit-len(result.value), slices.DeleteFunc(newer.value, isNull)
		result.value = append(slices.DeleteFunc(result.value, isNull), rows[:min(room, len(rows))]...)
	}
	return list{result.value, true}, err
}

func (c *collector) count(elements []int32) map[string]int {
	counts := make(map[string]int, len(elements))
	for _, e := range elements {
		counts[string(c.identity(e))]++
	}
	return counts
}

func (c *collector) removeOnce(result, old []int32) ([]int32, error) {
	counts := c.count(old)
	return slices.DeleteFunc(result, func(e int32) bool {
		identity := string(c.identity(e))
		counts[identity]--
		return counts[identity] >= 0
	}), nil
}

func (c *collector) removeAll(result, old []int32) (_ []int32, failure error) {
	counts := c.count(old)
	return slices.DeleteFunc(result, func(e int32) bool {
		ok, err := c.admits(e)
		if err != nil {
			failure = err
		}
		return !ok || counts[string(c.identity(e))] > 0
	}), failure
}

// mergeByTime lets a NULL value remove its key, and any other replace one with an earlier time.
func (c *collector) mergeByTime(result, newer []int32) ([]int32, error) {
	rows, times := c.elements.(*array.Struct).Field(1), c.members[c.NestedOrder[0]].(*array.String)
	timeOf := func(e int32) []uint16 { return utf16.Encode([]rune(times.Value(int(e)))) } // Java's order of text
	for _, e := range newer {
		identity := slices.Clone(c.identity(e))
		switch at := slices.IndexFunc(result, func(old int32) bool { return bytes.Equal(c.identity(old), identity) }); {
		case rows.IsNull(int(e)) && at >= 0:
			result = slices.Delete(result, at, at+1)
		case rows.IsNull(int(e)) || times.IsNull(int(e)):
		case at < 0:
			result = append(result, e)
		case rows.IsNull(int(result[at])) || times.IsNull(int(result[at])) || slices.Compare(timeOf(e), timeOf(result[at])) > 0:
			result[at] = e
		}
	}
	return result, nil
}

// overlay adds a row for each nested key, whose members are the last that are not NULL.
func (c *collector) overlay(members [][]int32, elements []int32) ([][]int32, error) {
	if members == nil {
		members = make([][]int32, len(c.members))
	}
	at := map[string]int{}
	for _, e := range elements {
		if ok, err := c.admits(e); err != nil {
			return members, err
		} else if !ok {
			continue
		}
		row, known := at[string(c.identity(e))]
		if !known {
			row, at[string(c.scratch)] = len(members[0]), len(members[0])
		}
		for i, member := range c.members {
			if !known {
				members[i] = append(members[i], -1)
			}
			if member.IsValid(int(e)) {
				members[i][row] = e
			}
		}
	}
	return members, nil
}
