package cli

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/paimon/meta"
	"github.com/tarnlake/tarn/store"
)

// Each command that needs a damaged file exits with 1, names the file, and changes nothing.
func TestDamagedMetadataIsNamed(t *testing.T) {
	t.Parallel()
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	table := filepath.Join(dir, "warehouse", "default.db", "t")
	run := func(line string) (string, error) {
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), "tarn", strings.Fields(line)...)
		cmd.Dir, cmd.Stderr = dir, &stderr
		err := cmd.Run()
		return stderr.String(), err
	}
	ok(os.WriteFile(filepath.Join(dir, "in.csv"), []byte("id\n1\n"), 0o600))
	var manifests []string
	for range 2 {
		_, err := run("load t in.csv --key id --option sequence.generation.mode=snapshot")
		ok(err)
		if manifests == nil {
			manifests, err = filepath.Glob(filepath.Join(table, "manifest", "manifest-[^l]*"))
			ok(err)
		}
	}
	latest, err := meta.LatestSnapshot(t.Context(), store.Disk(table))
	ok(err)

	loads := []string{"load t in.csv", "load t in.csv --overwrite"}
	plans := slices.Concat(loads, []string{"scan t", "scan t --count", "explain t", "show t", "show t files", "show t partitions", "summary t", "alter t set ignore-delete=true"})
	cut := func(data []byte) []byte { return data[:len(data)/2] }
	zero := func(data []byte) []byte { return make([]byte, len(data)) }
	empty := func([]byte) []byte { return nil }
	noNumber := func(data []byte) []byte {
		return regexp.MustCompile(`(max-sequence-number" ?: ?)"\d+"`).ReplaceAll(data, []byte(`$1"many"`))
	}
	for _, tt := range []struct {
		file     string
		damage   func([]byte) []byte
		commands []string
	}{
		{meta.ManifestPath(latest.BaseManifestList), empty, slices.Concat(plans, []string{"show t manifests"})},
		{meta.ManifestPath(latest.DeltaManifestList), cut, slices.Concat(plans, []string{"show t manifests", "history t --file x"})},
		{meta.ManifestPath(filepath.Base(manifests[0])), zero, slices.Concat(plans, []string{"history t --file x"})},
		{meta.SnapshotPath(latest.ID), noNumber, loads},
	} {
		path := filepath.Join(table, tt.file)
		whole, err := os.ReadFile(path)
		ok(err)
		damaged, before := tt.damage(whole), filesIn(table)
		if bytes.Equal(damaged, whole) {
			t.Fatalf("%s was not damaged", tt.file)
		}
		ok(os.WriteFile(path, damaged, 0o600))
		for _, line := range tt.commands {
			stderr, err := run(line)
			if exit, failed := errors.AsType[*exec.ExitError](err); !failed || exit.ExitCode() != 1 || !strings.Contains(stderr, tt.file) {
				t.Errorf("%s with %s damaged: %v, %q", line, tt.file, err, stderr)
			}
		}
		if after := filesIn(table); !slices.Equal(after, before) {
			t.Errorf("with %s damaged, the files went from %q to %q", tt.file, before, after)
		}
		ok(os.WriteFile(path, whole, 0o600))
	}
}
