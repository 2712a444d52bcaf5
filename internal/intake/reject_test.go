package intake

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

func TestBadRowsAreSetAside(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want []string // for each row: its line, then its id or the column to blame, then its text
	}{
		"a.csv": {
			"id,tags\r\n1,[1]\r\nx,[2]\r\n3\r\n\r\n4,\"[1,\nno]\"\r\n5,\"[5,\n6]\"\r\n\"6\"x,[]\r\n7,\xff\r\n8,[]\r\nid,tags\r\n9,\"[",
			[]string{"02 1 1,[1]", "03 !id x,[2]", "04 ! 3", "06 !tags 4,\"[1,\nno]\"", "08 5 5,\"[5,\n6]\"", `10 ! "6"x,[]`, "11 ! 7,\xff", "12 8 8,[]", "13 ! id,tags", `14 ! 9,"[`},
		},
		"a.jsonl": {
			"{\"id\":1}\n{\"id\":2,\"tags\":[1,\"x\"]}\n{\"id\":3,\"tags\":[3]}\n{\"id\":4} x\n{\"id\":5}\n{\n[]\n{\"other\":8}\n{\"id\":9}",
			[]string{`01 1 {"id":1}`, `02 !tags[] {"id":2,"tags":[1,"x"]}`, `03 3 {"id":3,"tags":[3]}`, `04 ! {"id":4} x`, `05 5 {"id":5}`, "06 ! {", "07 ! []", `08 ! {"other":8}`, `09 9 {"id":9}`},
		},
	} {
		for _, chunkBytes := range []int{8, 33, 4096} {
			in := open(t, Options{SetAside: true}, writeFile(t, name, c.text))
			in.chunkBytes = chunkBytes
			var got []string
			for b, err := range in.Batches(t.Context(), fieldsOf(t, "id BIGINT, tags ARRAY<INT>"), ReadOptions{}) {
				if err != nil {
					t.Fatal(err)
				}
				for row := range int(b.Record.NumRows()) {
					got = append(got, fmt.Sprintf("%02d %s %s", b.Line(row), b.Record.Column(0).ValueStr(row), b.Reject(row, "", nil).Text))
				}
				for _, r := range b.Rejects {
					got = append(got, fmt.Sprintf("%02d !%s %s", r.Line, r.Column, r.Text))
				}
			}
			if slices.Sort(got); !slices.Equal(got, c.want) {
				t.Errorf("%s in chunks of %d:\ngot  %q\nwant %q", name, chunkBytes, got, c.want)
			}
		}
	}
}

func TestNoRowIsSetAsideWhereRowsCannotBeToldApart(t *testing.T) {
	for name, c := range map[string][2]string{
		"open.csv":    {"a,b\n1,\"x\n2,y\n", "line 2: a quote is opened and never closed; the row's end is unknown"},
		"stray.csv":   {"a,b\n1,\"say \"hi\"\nthere\",x\n", "line 2: text follows a closing quote"},
		"header.csv":  {"a,c\n1,2\n", `unknown column "c"`},
		"array.json":  {"[\n{\"a\":1}\n]\n", "found a JSON array"},
		"pretty.json": {"{\n\"b\":\n{\"a\":1}\n}\n", "goes on over several lines"},
	} {
		_, err := load(t, open(t, Options{SetAside: true}, writeFile(t, name, c[0])), "a STRING, b STRING")
		if err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %v, want %q", name, err, c[1])
		}
	}
}

func TestInferencePassesOverBrokenRows(t *testing.T) {
	for name, text := range map[string]string{
		"a.csv":   "id,n\n1,2\nTotal\nid,n\n3,4\n",
		"a.jsonl": "{\"id\":1,\"n\":2}\n{\"id\":\"x\",\"junk\":1,\n{\"id\":3}\n",
	} {
		inferred, err := open(t, Options{SetAside: true}, writeFile(t, name, text)).Infer(t.Context())
		if got := types.FormatFields(inferred.Fields); err != nil || got != "id BIGINT, n BIGINT" {
			t.Errorf("%s: got %q and %v", name, got, err)
		}
	}
}
