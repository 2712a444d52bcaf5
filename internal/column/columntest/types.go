// Package columntest makes random batches of any Paimon type, for tests.
package columntest

import "github.com/tarnlake/tarn/internal/paimon/types"

// AllTypes returns a column of every type that Tarn stores, one for each physical form, and
// several nestings. Ids are distinct. The first column is "id BIGINT NOT NULL".
func AllTypes() []types.Field {
	next := 0
	field := func(name string, t types.Type) types.Field {
		next++
		return types.Field{ID: next - 1, Name: name, Type: t}
	}
	integer, double := types.Type{Kind: types.Int}, types.Type{Kind: types.Double}
	return []types.Field{
		field("id", types.Type{Kind: types.BigInt, NotNull: true}),
		field("flag", types.Type{Kind: types.Boolean}),
		field("tiny", types.Type{Kind: types.TinyInt}),
		field("small", types.Type{Kind: types.SmallInt}),
		field("medium", integer),
		field("big", types.Type{Kind: types.BigInt}),
		field("single", types.Type{Kind: types.Float}),
		field("wide", double),
		field("dec9", decimal(9, 2)),
		field("dec18", decimal(18, 4)),
		field("dec22", decimal(22, 0)),
		field("dec38", decimal(38, 10)),
		field("code", types.Type{Kind: types.Char, Length: 5}),
		field("label", types.Type{Kind: types.VarChar, Length: 20, NotNull: true}),
		field("note", types.String),
		field("digest", types.Type{Kind: types.Binary, Length: 4}),
		field("payload", types.Bytes),
		field("born", types.Type{Kind: types.Date}),
		field("clock", types.Type{Kind: types.Time, Precision: 3}),
		field("ts0", types.Type{Kind: types.Timestamp}),
		field("ts3", types.Type{Kind: types.Timestamp, Precision: 3}),
		field("ts6", types.Type{Kind: types.Timestamp, Precision: 6}),
		field("ts9", types.Type{Kind: types.Timestamp, Precision: 9}),
		field("ltz3", types.Type{Kind: types.TimestampLTZ, Precision: 3}),
		field("ltz6", types.Type{Kind: types.TimestampLTZ, Precision: 6}),
		field("ltz9", types.Type{Kind: types.TimestampLTZ, Precision: 9}),
		field("numbers", listOf(integer)),
		field("matrix", listOf(listOf(types.String.Required())).Required()),
		field("embedding", types.Type{Kind: types.Vector, Length: 3, Elem: &types.Type{Kind: types.Float}}),
		field("attributes", mapOf(types.Map, types.String, double)),
		field("bag", mapOf(types.Multiset, types.String, integer.Required())),
		field("point", rowOf(field("x", integer.Required()), field("y", types.String))),
		field("deep", listOf(rowOf(
			field("tags", mapOf(types.Map, integer, listOf(decimal(30, 3)))),
			field("inner", rowOf(field("ok", types.Type{Kind: types.Boolean})).Required()),
		))),
	}
}

func decimal(precision, scale int) types.Type {
	return types.Type{Kind: types.Decimal, Precision: precision, Scale: scale}
}

func listOf(elem types.Type) types.Type { return types.Type{Kind: types.Array, Elem: &elem} }

func mapOf(kind types.Kind, key, value types.Type) types.Type {
	return types.Type{Kind: kind, Key: &key, Elem: &value}
}

func rowOf(fields ...types.Field) types.Type { return types.Type{Kind: types.Row, Fields: fields} }
