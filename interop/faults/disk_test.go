package faults

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const page = 4096

// noise returns rows that do not compress, with about that many bytes of text each.
func noise(rows, bytes int) (lines []string) {
	for id := range rows {
		var text strings.Builder
		for text.Len() < bytes {
			text.WriteString(rand.Text())
		}
		lines = append(lines, fmt.Sprintf("%d,%s", 100+id, &text))
	}
	return lines
}

// fill gives the warehouse the rows {1 b, 2 a, 3 b} in two snapshots.
func (w warehouse) fill() []string {
	w.create("id INT, v STRING", "--key id", "bucket=1")
	w.run("id,v\n1,a\n2,a\n", load)
	w.run("id,v\n1,b\n3,b\n", load)
	return []string{"1,b", "2,a", "3,b"}
}

// smallDisk is a file system that can be filled or, where none may be mounted, a limit on file size.
type smallDisk struct {
	warehouse
	mounted bool
	symptom string
}

func onSmallDisk(t *testing.T) smallDisk {
	w := onDisk(t)
	if err := syscall.Mount("tmpfs", w.dir, "tmpfs", 0, "size=2m"); err != nil {
		t.Logf("limiting the size of files, since mounting failed: %v", err)
		return smallDisk{w, false, "file too large"}
	}
	t.Cleanup(func() { check(syscall.Unmount(w.dir, syscall.MNT_DETACH)) })
	return smallDisk{w, true, "no space left on device"}
}

// tight runs a command with only so many pages to spare.
func (d smallDisk) tight(pages int, p *process) *process {
	if !d.mounted {
		p.Path, p.Args = "/bin/sh", append([]string{"sh", "-c", fmt.Sprintf(`ulimit -f %d && exec "$@"`, pages*page/512), "sh"}, p.Args...)
		p.exit()
		return p
	}
	var space syscall.Statfs_t
	check(syscall.Statfs(d.dir, &space))
	ballast := filepath.Join(d.dir, "ballast")
	check(os.WriteFile(ballast, make([]byte, int(space.Bavail)*int(space.Bsize)-pages*page), 0o600))
	p.exit()
	check(os.Remove(ballast))
	return p
}

// Each command gets one page more until it succeeds, so the disk fills at each of its files in turn.
func TestAFullDisk(t *testing.T) {
	d := onSmallDisk(t)
	rows, more := d.fill(), noise(3, page)
	for _, step := range []struct {
		input, line string
		after       []string
	}{
		{csv("id,v", more), load, slices.Concat(rows, more)},
		{"", "delete t --where id>2", rows[:2]},
		{"", "compact t --full", rows[:2]},
		{"", "rollback t --to 2", rows},
		{"", "tag create t kept", rows},
		{"", "consumer set t reader --snapshot 6", rows},
		{"", "alter t set owner=me", rows},
		{"", "export t --lance " + d.dir + "/out", rows},
		{"", "scan t -o " + d.dir + "/out.parquet", rows},
	} {
		before := d.files()
		for pages := 0; ; pages++ {
			p := d.tight(pages, d.command(step.input, step.line))
			if p.exit() == 0 && pages > 0 {
				break
			}
			d.wantExit(p, 1, d.symptom)
			d.wantFiles(before)
		}
		d.wantRows(step.after)
	}
	d.run("", "verify t --deep")
}

func TestAFullDiskCanBeReadAndRelieved(t *testing.T) {
	d := onSmallDisk(t)
	rows := d.fill()
	d.run("", "compact t --full")
	check(os.WriteFile(filepath.Join(d.dir, "default.db/t/bucket-0/orphan"), nil, 0o600))
	for _, line := range []string{"scan t", "show t", "verify t --deep"} {
		d.wantExit(d.tight(0, d.command("", line)), 0, "")
	}
	for _, line := range []string{"clean t --older-than 0s", "expire t --keep 1"} {
		before := len(d.files())
		if d.wantExit(d.tight(0, d.command("", line)), 0, ""); len(d.files()) >= before {
			t.Errorf("%s removed nothing", line)
		}
	}
	d.wantRows(rows)
	d.run("", "verify t --deep")
}

func TestAFullDiskUnderTheSpills(t *testing.T) {
	w, d := onDisk(t), onSmallDisk(t)
	w.fill()
	before := w.files()
	for _, line := range []string{load, load + "--sync", "load new - --input-format csv"} {
		p := w.command(csv("id,v", noise(4000, 1000)), line+" --memory 1MiB")
		p.Env = append(p.Env, "TMPDIR="+d.dir)
		w.wantExit(d.tight(4, p), 1, d.symptom)
		w.wantFiles(before)
		d.wantFiles(nil)
	}
}

// unprivileged returns the warehouse as seen by a user whom permissions bind.
func (w warehouse) unprivileged() warehouse {
	if os.Getuid() == 0 {
		const nobody = 65534
		check(os.Chown(w.dir, nobody, nobody))
		w.adjust = func(cmd *exec.Cmd) {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
	}
	return w
}

// protect makes a directory and those below it read-only, until undo is called.
func (w warehouse) protect(dir string) (undo func()) {
	chmod := func(mode fs.FileMode) {
		check(filepath.WalkDir(filepath.Join(w.dir, dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				err = os.Chmod(path, mode)
			}
			return err
		}))
	}
	chmod(0o555)
	return func() { chmod(0o755) }
}

func TestAReadOnlyFolder(t *testing.T) {
	w := onDisk(t).unprivileged()
	rows, before := w.fill(), w.files()
	refused := func(lines ...string) {
		for _, line := range lines {
			w.wantExit(w.command("id,v\n1,c\n", line), 1, "permission denied")
			w.wantFiles(before)
		}
	}
	for _, dir := range []string{"bucket-0", "manifest", "snapshot"} {
		undo := w.protect("default.db/t/" + dir)
		refused(load, load+"--sync", "update t --set v='c' --where id=1", "compact t --full")
		undo()
	}

	defer w.protect(".")()
	refused(load, "load new - --input-format csv", "expire t --keep 1", "rollback t --to 1", "tag create t kept", "consumer set t reader --snapshot 1",
		"alter t set owner=me", "iceberg publish t", "namespace create db", "rename t u", "drop t")
	for _, line := range []string{"ls", "show t", "get t id=1", "changes t --from 1", "verify t --deep", "iceberg status t", "expire t --keep 1 --dry-run"} {
		w.run("", line)
	}
	w.wantRows(rows)
}
