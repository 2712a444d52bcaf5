package types

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
)

var spellings = map[string]string{
	"bool":                              "BOOLEAN",
	" Integer  not\nnull ":              "INT NOT NULL",
	"BIGINT NULL":                       "BIGINT",
	"real":                              "FLOAT",
	"double precision":                  "DOUBLE",
	"dec":                               "DECIMAL(10, 0)",
	"numeric(38)":                       "DECIMAL(38, 0)",
	"DECIMAL(5,5)":                      "DECIMAL(5, 5)",
	"text":                              "STRING",
	"varchar":                           "STRING",
	"VARCHAR(2147483647)":               "STRING",
	"character varying(20)":             "VARCHAR(20)",
	"char":                              "CHAR(1)",
	"binary":                            "BINARY(1)",
	"varbinary(3)":                      "VARBINARY(3)",
	"bytea":                             "BYTES",
	"time without time zone":            "TIME(0)",
	"timestamp":                         "TIMESTAMP(6)",
	"TIMESTAMP(0) WITHOUT TIME ZONE":    "TIMESTAMP(0)",
	"timestamptz":                       "TIMESTAMP(6) WITH LOCAL TIME ZONE",
	"timestamp_ltz(3) not null":         "TIMESTAMP(3) WITH LOCAL TIME ZONE NOT NULL",
	"timestamp(9) with time zone":       "TIMESTAMP(9) WITH LOCAL TIME ZONE",
	"variant":                           "VARIANT",
	"blob":                              "BLOB",
	"int not null array not null":       "ARRAY<INT NOT NULL> NOT NULL",
	"date multiset":                     "MULTISET<DATE>",
	"smallint[][]":                      "ARRAY<ARRAY<SMALLINT>>",
	"vector<float,3>":                   "VECTOR<FLOAT, 3>",
	"map<text not null,array<tinyint>>": "MAP<STRING NOT NULL, ARRAY<TINYINT>>",
	"row<>":                             "ROW<>",
	"struct<a:int,größe date>":          "ROW<a INT, größe DATE>",
	"ROW(`a``b` INT 'it''s', \"c\"\" d\" INT)": "ROW<`a``b` INT COMMENT 'it''s', `c\" d` INT>",
	"row<array int array, null int null>":      "ROW<array ARRAY<INT>, null INT>",
}

func mustParse(t *testing.T, sql string) Type {
	t.Helper()
	parsed, err := Parse(sql)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestParse(t *testing.T) {
	for sql, want := range spellings {
		if got := mustParse(t, sql).String(); got != want {
			t.Errorf("Parse(%q) = %s, want %s", sql, got, want)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for sql, want := range map[string]string{
		"":                               "position 1: expected a type, found the end",
		"strng":                          `position 1: unknown type "strng"; did you mean "STRING"?`,
		"BIGNIT":                         `did you mean "BIGINT"?`,
		"array<float64>":                 `did you mean "DOUBLE"?`,
		"geometry":                       "the usual ones are STRING, ",
		"row<é int, b wat>":              `position 14: unknown type "wat"`,
		"int int":                        `position 5: expected the end, found "int"`,
		"int not":                        `position 8: expected "NULL"`,
		"decimal(39)":                    "precision of DECIMAL must be from 1 to 38, not 39",
		"decimal(3,4)":                   "scale of DECIMAL must be from 0 to 3, not 4",
		"timestamp(10)":                  "from 0 to 9, not 10",
		"varchar(0)":                     "length of VARCHAR",
		"varchar(2147483648)":            "position 9: expected a number",
		"array<int":                      `position 10: expected ">"`,
		"vector<string, 2>":              "not STRING",
		"row<a int, a int>":              `"a" is used twice`,
		"row<` ` int>":                   "blank",
		"row<`a int>":                    "position 5: the quote ` is never closed",
		strings.Repeat("array<", 99):     "nest more than 64 deep",
		"int" + strings.Repeat("[]", 99): "nest more than 64 deep",
	} {
		if _, err := Parse(sql); !errors.Is(err, errs.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) fails with %v, want %s", sql, err, want)
		}
	}
}

func TestParseFields(t *testing.T) {
	got, err := ParseFields("id BIGINT NOT NULL, `a b` text COMMENT 'x, y'")
	want := []Field{{Name: "id", Type: Type{Kind: BigInt, NotNull: true}}, {Name: "a b", Type: String, Description: "x, y"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, sql := range []string{"", "id", "id INT,", "id INT name TEXT", "id INT, id INT", "id INT COMMENT x"} {
		if _, err := ParseFields(sql); !errors.Is(err, errs.Invalid) {
			t.Errorf("ParseFields(%q) fails with %v", sql, err)
		}
	}
}

func TestEqual(t *testing.T) {
	for a, aName := range spellings {
		for b, bName := range spellings {
			if got := mustParse(t, a).Equal(mustParse(t, b)); got != (aName == bName) {
				t.Errorf("%s equals %s: %v", aName, bName, got)
			}
		}
	}
	described := Type{Kind: Row, Fields: []Field{{ID: 7, Name: "a", Type: String, Description: "d"}}}
	if !described.Equal(mustParse(t, "ROW<a STRING>")) || described.Equal(mustParse(t, "ROW<b STRING>")) {
		t.Error("names must count, and ids and descriptions must not")
	}
}

func FuzzParse(f *testing.F) {
	for sql := range spellings {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		parsed, err := Parse(sql)
		if err != nil {
			return
		}
		if again := mustParse(t, parsed.String()); !reflect.DeepEqual(again, parsed) {
			t.Errorf("%s reads back as %s", parsed, again)
		}
		var stored Type
		if err := json.Unmarshal(mustMarshal(t, parsed), &stored); err != nil || !stored.Equal(parsed) {
			t.Errorf("%s reads back from JSON as %s, %v", parsed, stored, err)
		}
	})
}
