package structs

import (
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarnlake/tarn/internal/conform"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

// columnCodec is newCodec, but also pairs a row kind with the change feed's column of their names.
func columnCodec(g reflect.Type, f types.Field) (codec, error) {
	if f.Name == conform.ChangeTypeColumn && f.Type.IsText() && g.Kind() == reflect.Int8 {
		return withNulls(codec{encodeKindNames, decodeKindNames}, g, f.Type), nil
	}
	return newCodec(g, f.Type)
}

func encodeKindNames(at []unsafe.Pointer) (arrow.Array, error) {
	names := make([]string, len(at))
	for i, p := range at {
		if p != nil {
			names[i] = conform.KindName(*(*int8)(p))
			at[i] = unsafe.Pointer(&names[i])
		}
	}
	return bytesCodec(reflect.TypeFor[string]()).encode(at)
}

func decodeKindNames(a arrow.Array, at []unsafe.Pointer) (err error) {
	for i, p := range at {
		if p == nil {
			continue
		}
		if *(*int8)(p), err = conform.KindNamed(i, types.ValueAt(a, i).Bytes()); err != nil {
			return err
		}
	}
	return nil
}
