//go:build unix

package cli

import (
	"bufio"
	"os"
	"path/filepath"
	"testing"
)

func TestFollowPrintsEachCommitAsItLands(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	merge := func(csv string) {
		writeFile(t, dir, "in.csv", []byte(csv))
		run(t, dir, "merge", "t", "in.csv", "--on", "id", "--insert")
	}
	writeFile(t, dir, "in.csv", []byte("id,v\n1,a\n"))
	run(t, dir, "load", "t", "in.csv", "--lineage")
	cmd := command(t, dir, "changes", "t", "--consumer", "c", "--follow", "--interval", "5ms")
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	start(t, cmd)
	want := func(all ...string) {
		t.Helper()
		for _, line := range all {
			if !lines.Scan() || lines.Text() != line {
				t.Fatalf("got %q, want %q", lines.Text(), line)
			}
		}
	}
	want("id,v,_change_type", "1,a,insert")
	merge("id,v\n1,b\n")
	want("1,a,update_before", "1,b,update_after")
	merge("id,v\n2,c\n")
	want("2,c,insert")

	// The header cannot change, so the feed stops short of a commit with another column.
	merge("id,v,w\n3,d,e\n")
	wantExit(t, cmd, 4, "tarn: the table's columns no longer match the header, so the changes up to snapshot 4 were not printed; start again, or use --format jsonl\n")

	cmd = command(t, dir, "changes", "t", "--consumer", "c", "--follow", "--format", "jsonl")
	lines = bufio.NewScanner(must(cmd.StdoutPipe()))
	start(t, cmd)
	want(`{"id":3,"v":"d","w":"e","_change_type":"insert"}`)
	signalTo(t, cmd, os.Interrupt)
	wantExit(t, cmd, 130, "tarn: interrupted; nothing was committed\n")
}

func TestAConsumerStaysWhenItsReaderGoesAway(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, dir, "rows.csv", manyRows())
	run(t, dir, "load", "t", "rows.csv")
	run(t, dir, "consumer", "set", "t", "c", "--snapshot", "0")
	file := filepath.Join(dir, "warehouse/default.db/t/consumer/consumer-c")
	was := string(must(os.ReadFile(file)))
	for _, flag := range []string{"--follow", "--follow=false"} {
		cmd := command(t, dir, "changes", "t", "--consumer", "c", flag)
		out := must(cmd.StdoutPipe())
		start(t, cmd)
		must(bufio.NewReader(out).ReadByte())
		if err := out.Close(); err != nil {
			t.Fatal(err)
		}
		wantExit(t, cmd, 0, "")
		if is := string(must(os.ReadFile(file))); is != was {
			t.Errorf("%s moved the consumer from %s to %s", flag, was, is)
		}
	}
}
