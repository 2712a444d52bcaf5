package baseline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLinesAreOnlyEverAdded(t *testing.T) {
	const promised, broken, unrecorded = "a\nc\n", "breaks programs", "with -record:\nb"
	for _, c := range []struct {
		lines      string
		record     bool
		said, file string
	}{
		{"c a", false, "<nil>", promised},
		{"a b c", false, unrecorded, promised},
		{"c b a b", true, "<nil>", "a\nb\nc\n"},
		{"a", false, broken, promised},
		{"a", true, broken, promised},
		{"a C", true, broken, promised},
		{"", true, broken, promised},
	} {
		path := filepath.Join(t.TempDir(), "baseline.txt")
		if err := os.WriteFile(path, []byte(promised), 0o600); err != nil {
			t.Fatal(err)
		}
		said := fmt.Sprint(compare(path, strings.Fields(c.lines), c.record))
		if file, err := os.ReadFile(path); err != nil || string(file) != c.file || !strings.Contains(said, c.said) {
			t.Errorf("%+v: said %q, and left %q, %v", c, said, file, err)
		}
	}
}

func TestAMissingFileIsNoPass(t *testing.T) {
	if compare(filepath.Join(t.TempDir(), "absent.txt"), []string{"a"}, false) == nil {
		t.Error("passed")
	}
}
