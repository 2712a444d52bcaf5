package expr

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// literal is a constant that has not met its column yet.
type literal struct {
	class class
	text  string    // the value, or for classUnusable what is wrong with it
	time  time.Time // classGoTime
	float *float64  // set where a number came from a Go float
}

type class uint8

const (
	classNull class = iota
	classBoolean
	classNumber
	classString
	classBytes
	classTimestamp // DATE '…' and TIMESTAMP '…'
	classTimeOfDay
	classGoTime
	classDuration // in nanoseconds
	classUnusable
)

func (l *literal) String() string {
	switch l.class {
	case classBoolean, classNumber:
		return l.text
	case classBytes:
		return fmt.Sprintf("X'%x'", l.text)
	case classGoTime:
		return l.time.Format(time.RFC3339Nano)
	case classDuration:
		return l.text + "ns"
	default:
		return strconv.Quote(l.text)
	}
}

// literalOf copies a Go value, so that the caller may change it afterwards.
func literalOf(value any) *literal {
	v := indirect(value)
	if !v.IsValid() {
		return &literal{class: classNull}
	}
	switch x := v.Interface().(type) {
	case time.Duration:
		return &literal{class: classDuration, text: strconv.FormatInt(int64(x), 10)}
	case arrow.Date32:
		return literalOf(x.ToTime())
	case json.Number:
		return &literal{class: classNumber, text: string(x)}
	case big.Int:
		return &literal{class: classNumber, text: x.String()}
	}
	switch {
	case v.Kind() == reflect.Bool:
		return &literal{class: classBoolean, text: strconv.FormatBool(v.Bool())}
	case v.CanInt():
		return &literal{class: classNumber, text: strconv.FormatInt(v.Int(), 10)}
	case v.CanUint():
		return &literal{class: classNumber, text: strconv.FormatUint(v.Uint(), 10)}
	case v.CanFloat():
		return floatLiteral(v.Float(), v.Type().Bits())
	case v.Kind() == reflect.String:
		return &literal{class: classString, text: v.String()}
	case isSequence(v) && v.Type().Elem().Kind() == reflect.Uint8:
		return bytesLiteral(v)
	case v.CanConvert(reflect.TypeFor[time.Time]()):
		return &literal{class: classGoTime, time: v.Convert(reflect.TypeFor[time.Time]()).Interface().(time.Time)}
	}
	return valuerLiteral(value, v)
}

// indirect follows pointers. A nil one gives the invalid Value.
func indirect(value any) reflect.Value {
	v := reflect.ValueOf(value)
	for range maxDepth {
		if v.Kind() != reflect.Pointer && v.Kind() != reflect.Interface {
			break
		}
		v = v.Elem()
	}
	return v
}

func isSequence(v reflect.Value) bool { return v.Kind() == reflect.Slice || v.Kind() == reflect.Array }

// floatLiteral spells a fraction as the programmer did, so that 0.1 equals the DECIMAL 0.1, and a
// whole number exactly.
func floatLiteral(f float64, bits int) *literal {
	text := strconv.FormatFloat(f, 'g', -1, bits)
	if f == f && big.NewFloat(f).IsInt() {
		text = strconv.FormatFloat(f, 'f', 0, 64)
	}
	return &literal{class: classNumber, text: text, float: &f}
}

func bytesLiteral(v reflect.Value) *literal {
	data := make([]byte, v.Len())
	for i := range data {
		data[i] = byte(v.Index(i).Uint())
	}
	return &literal{class: classBytes, text: string(data)}
}

// valuerLiteral serves sql.NullString and its like, and the usual decimal packages.
func valuerLiteral(value any, target reflect.Value) *literal {
	valuer, ok := value.(driver.Valuer)
	if !ok {
		valuer, ok = target.Interface().(driver.Valuer)
	}
	if ok {
		inner, err := valuer.Value()
		if err != nil {
			return &literal{class: classUnusable, text: fmt.Sprintf("value of %T: %v", value, err)}
		}
		if _, again := inner.(driver.Valuer); !again {
			return literalOf(inner)
		}
	}
	return &literal{class: classUnusable, text: fmt.Sprintf("a Go value of type %T cannot be compared", value)}
}

// appendValues appends a Go value to an IN list, or the elements of a slice.
func appendValues(list []operand, value any, at position) []operand {
	v := indirect(value)
	if !isSequence(v) || v.Type().Elem().Kind() == reflect.Uint8 {
		return append(list, operand{literal: literalOf(value), at: at})
	}
	for i := range v.Len() {
		list = append(list, operand{literal: literalOf(v.Index(i).Interface()), at: at})
	}
	return list
}
