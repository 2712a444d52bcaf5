package upkeep

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// role is why a snapshot matters.
type role uint8

const (
	retained role = iota // in the table's history
	branched             // in a branch's
	tagged
	changelog // expired by Java, which keeps its changes for longer
	expired
)

// holder is a snapshot that keeps files from being deleted.
type holder struct {
	*meta.Snapshot
	role role
	path string // of its JSON file
}

// partial reports whether some of the files may be gone by right.
func (h holder) partial() bool { return h.role == changelog || h.role == expired }

// censusRounds bounds the chase after snapshots that others commit and expire meanwhile.
const censusRounds = 100

// census goes through the holders of a table.
type census struct {
	view *gate.View
	each func(context.Context, holder) error
	skip map[string]bool // paths of snapshots that each has seen, or is not to see
	// disturbed is set when a holder vanishes. What it held may have passed to one that the round missed.
	disturbed bool
}

// take calls each for every holder, in rounds until one is undisturbed. Every later snapshot then
// descends from one that was seen whole, so it can add only files that are new.
func (c *census) take(ctx context.Context) error {
	for range censusRounds {
		c.disturbed = false
		if err := c.round(ctx); err != nil || !c.disturbed {
			return err
		}
	}
	return errs.New(errs.Conflict, "snapshots expire faster than they can be read")
}

// round follows the way that files pass on: from a snapshot to a tag, and from a tag to a branch.
func (c *census) round(ctx context.Context) error {
	latest, ids, err := history(ctx, c.view)
	if err != nil {
		return err
	}
	if latest != nil {
		if err := c.meet(ctx, holder{latest, retained, meta.SnapshotPath(latest.ID)}); err != nil {
			return err
		}
	}
	var paths []string
	for _, id := range slices.Backward(ids) {
		paths = append(paths, meta.SnapshotPath(id))
	}
	if err := c.meetAll(ctx, paths, retained); err != nil {
		return err
	}
	if err := c.meetListed(ctx, ".", changelog, tagged); err != nil {
		return err
	}
	for info, err := range c.view.List(ctx, "branch") {
		if err == nil && info.IsDir {
			err = c.meetListed(ctx, "branch/"+info.Name, branched, changelog, tagged)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var directories = map[role]string{branched: "snapshot", tagged: "tag", changelog: "changelog"}

func (c *census) meetListed(ctx context.Context, root string, roles ...role) error {
	for _, r := range roles {
		paths, err := listPrefixed(ctx, c.view, path.Join(root, directories[r]), directories[r]+"-")
		if err != nil {
			return err
		}
		if err := c.meetAll(ctx, paths, r); err != nil {
			return err
		}
	}
	return nil
}

func listPrefixed(ctx context.Context, v *gate.View, dir, prefix string) ([]string, error) {
	var paths []string
	for info, err := range v.List(ctx, dir) {
		if err != nil {
			return nil, err
		}
		if !info.IsDir && strings.HasPrefix(info.Name, prefix) {
			paths = append(paths, dir+"/"+info.Name)
		}
	}
	slices.Sort(paths)
	return paths, nil
}

func (c *census) meetAll(ctx context.Context, paths []string, r role) error {
	paths = slices.DeleteFunc(paths, func(path string) bool { return c.skip[path] })
	for chunk := range slices.Chunk(paths, 2*requests) {
		snapshots := make([]*meta.Snapshot, len(chunk))
		err := inParallel(ctx, len(chunk), func(ctx context.Context, i int) (err error) {
			if snapshots[i], err = readHolder(ctx, c.view, chunk[i]); err != nil {
				return err
			}
			// This only fills the cache. Whether a list may be missing is judged later.
			_, _, err = plan.Manifests(ctx, c.view, snapshots[i])
			return forgive(err, true)
		})
		if err != nil {
			return err
		}
		for i, s := range snapshots {
			if s == nil {
				c.disturbed = true
			} else if err := c.meet(ctx, holder{s, r, chunk[i]}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *census) meet(ctx context.Context, h holder) error {
	if c.skip[h.path] {
		return nil
	}
	err := c.each(ctx, h)
	if errors.Is(err, fs.ErrNotExist) {
		now, readErr := readHolder(ctx, c.view, h.path)
		if readErr != nil {
			return readErr
		}
		if !now.Same(h.Snapshot) {
			c.disturbed = true
			return nil
		}
		if h.role == retained {
			// What a stalled writer left in a freed number names files that have expired.
			if checkErr := meta.CheckInHistory(ctx, c.view, h.Snapshot); errors.Is(checkErr, errs.NotFound) {
				c.skip[h.path], c.disturbed = true, true
				return nil
			} else if checkErr != nil {
				return checkErr
			}
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", h.path, err)
	}
	c.skip[h.path] = h.role != tagged // a tag can be replaced
	return nil
}

// readHolder returns nil if the file is gone.
func readHolder(ctx context.Context, v *gate.View, path string) (*meta.Snapshot, error) {
	data, err := v.Get(ctx, path)
	if err != nil {
		return nil, forgive(err, true)
	}
	s := new(meta.Snapshot)
	if err := json.Unmarshal(data, s); err != nil {
		return nil, errs.New(errs.Corrupt, "read %s: %w", path, err)
	}
	return s, checkSnapshot(path, s)
}

func checkSnapshot(path string, s *meta.Snapshot) error {
	switch {
	case s.BaseManifestList == "" || s.DeltaManifestList == "":
		return errs.New(errs.Corrupt, "read %s: it names no manifest lists", path)
	case s.Version > meta.Version:
		return errs.New(errs.Unsupported, "read %s: snapshot version %d is newer than this build, which knows %d", path, s.Version, meta.Version)
	}
	return nil
}
