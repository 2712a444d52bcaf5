package meta

import (
	"encoding/hex"
	"errors"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/internal/paimon/binrow"
	"github.com/tarnlake/tarn/internal/paimon/options"
	"github.com/tarnlake/tarn/internal/paimon/types"
)

func partitionedBy(columns string) *Schema {
	fields := must.Get(types.ParseFields(columns))
	return &Schema{Fields: fields, PartitionKeys: types.Names(fields)}
}

func TestPartitionDirectoriesAreJavas(t *testing.T) {
	for line := range strings.Lines(string(must.Get(os.ReadFile("testdata/partitions.tsv")))) {
		if line[0] == '#' {
			continue
		}
		cells := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		sql, value, row := cells[0], cells[1], must.Get(hex.DecodeString(cells[2]))
		for legacy, want := range map[string]string{"true": cells[3], "false": cells[4]} {
			o := must.Get(options.Parse(map[string]string{"partition.legacy-name": legacy}, false))
			got, err := PartitionPath(partitionedBy("p "+sql), o, row)
			if want == "-" && !errors.Is(err, errs.Unsupported) || want != "-" && got != must.Get(strconv.Unquote(want)) {
				t.Errorf("%s %s, legacy %s: got %q, %v; want %s", sql, value, legacy, got, err, want)
			}
		}
	}
}

func TestDataPath(t *testing.T) {
	s := partitionedBy(`day DATE, "a/b" STRING`)
	row := binrow.Encode(s.Fields, []types.Value{types.IntValue(19723), {}})
	for _, tt := range []struct {
		stored map[string]string
		bucket int32
		want   string
	}{
		{nil, 3, "day=19723/a%2Fb=__DEFAULT_PARTITION__/bucket-3/f"},
		{nil, -2, "day=19723/a%2Fb=__DEFAULT_PARTITION__/bucket-postpone/f"},
		{map[string]string{"partition.default-name": "../x"}, 0, "day=19723/a%2Fb=..%2Fx/bucket-0/f"},
		{map[string]string{"data-file.path-directory": "data/"}, 0, "data/day=19723/a%2Fb=__DEFAULT_PARTITION__/bucket-0/f"},
	} {
		if got, err := DataPath(s, must.Get(options.Parse(tt.stored, false)), row, tt.bucket, "f"); got != tt.want {
			t.Errorf("%v: got %q, %v; want %q", tt.stored, got, err, tt.want)
		}
	}
	o := must.Get(options.Parse(nil, false))
	if got, err := DataPath(&Schema{}, o, binrow.Empty, 0, "f"); got != "bucket-0/f" {
		t.Errorf("without partitions: got %q, %v", got, err)
	}
	for _, name := range []string{"", ".", "..", "../f", "/f", `a\f`} {
		if got, err := DataPath(s, o, row, 0, name); !errors.Is(err, errs.Corrupt) {
			t.Errorf("file name %q: got %q, %v", name, got, err)
		}
	}
}

func TestPartitionValuesWithoutASpelling(t *testing.T) {
	o := must.Get(options.Parse(map[string]string{"partition.legacy-name": "false"}, false))
	for sql, v := range map[string]types.Value{"BYTES": types.BytesValue([]byte{0xFF}), "DATE": types.IntValue(2932897)} {
		s := partitionedBy("p " + sql)
		if got, err := PartitionPath(s, o, binrow.Encode(s.Fields, []types.Value{v})); !errors.Is(err, errs.Unsupported) {
			t.Errorf("%s: got %q, %v", sql, got, err)
		}
	}
}
