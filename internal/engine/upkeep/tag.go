package upkeep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/engine/plan"
	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/iceberg/ledger"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

func tagPath(name string) string { return "tag/tag-" + name }

// maxTagName leaves room, in a file name of 255 bytes, for what Java's temporary names add.
const maxTagName = 200

func checkTagName(name string) error {
	var why string
	switch {
	case strings.TrimSpace(name) == "":
		why = "it is blank"
	case strings.Trim(name, "0123456789") == "":
		why = "it would be taken for a snapshot's number"
	case len(name) > maxTagName:
		why = fmt.Sprintf("it is longer than %d bytes", maxTagName)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.ContainsAny(name, `/\`) || name == "." || name == "..":
		why = "it must be fit for a file name"
	default:
		return nil
	}
	return errs.New(errs.Invalid, "%q cannot name a tag: %s", name, why)
}

// CreateTag names a snapshot, or the latest for 0, and so keeps its files past expiry.
//
// Expiry journals and removes a snapshot, then looks for tags, then removes files. This writes the tag
// and then looks for the snapshot and the journal, so one of the two sees the other.
func CreateTag(ctx context.Context, p *gate.Permit, name string, id int64) (*meta.Snapshot, error) {
	if err := checkTagName(name); err != nil {
		return nil, err
	}
	s, _, err := plan.Resolve(ctx, p.View, plan.At{Snapshot: id})
	if err != nil {
		return nil, err
	}
	if s == nil {
		return nil, errs.New(errs.NotFound, "the table has no snapshot to tag")
	}
	// The bytes keep what other writers have put in the snapshot.
	source, path := meta.SnapshotPath(s.ID), tagPath(name)
	data, err := p.Get(ctx, source)
	if err == nil {
		if err = p.CreateBytes(ctx, path, data); errors.Is(err, fs.ErrExist) {
			return nil, errs.New(errs.Exists, "tag %q already exists", name)
		}
	}
	if err == nil {
		var again []byte
		if again, err = p.Get(ctx, source); err == nil && !bytes.Equal(again, data) {
			err = fs.ErrNotExist // Java rolled back, and gave the number to another
		}
	}
	if err == nil { // the file may be one that its stalled writer made again
		err = meta.CheckInHistory(ctx, p, s)
	}
	if err == nil {
		p.Keep(path)
		return s, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errs.New(errs.NotFound, "snapshot %d expired before it could be tagged", s.ID)
	}
	if undoErr := withdrawTag(ctx, p, path, data); undoErr != nil {
		return nil, errs.New(errs.OutcomeUnknown, "tag %q may exist without its files, so delete it: %v", name, errors.Join(err, undoErr))
	}
	return nil, err
}

// withdrawTag compares first: a write that failed may have been refused for another's tag.
func withdrawTag(ctx context.Context, p *gate.Permit, path string, data []byte) error {
	if !p.Owns(path) {
		return nil
	}
	ctx, cancel := gate.Outlast(ctx)
	defer cancel()
	if stored, err := p.Get(ctx, path); err != nil || !bytes.Equal(stored, data) {
		return forgive(err, true)
	}
	return p.Discard(ctx, path)
}

// DeleteTag removes a tag, and the files that only it held. If it is interrupted after the tag is
// gone, Clean removes the rest.
func DeleteTag(ctx context.Context, p *gate.Permit, name string, dryRun bool) (report Report, err error) {
	v, err := p.Recheck(ctx)
	if err != nil {
		return Report{}, err
	}
	e, tag := &expiry{permit: p, view: v, suspects: map[string]file{}}, []target{{path: tagPath(name)}}
	s, err := meta.ReadTag(ctx, v, name)
	if err == nil {
		err = e.gatherTagged(ctx, holder{s, tagged, tag[0].path})
	}
	// A damaged tag stops every expiry, so it must be possible to delete one.
	if err != nil && !errors.Is(err, errs.Corrupt) {
		return Report{}, err
	}
	if err := report.add(ctx, v, tag); err != nil {
		return Report{}, err
	}
	holders := sparing(v, e.suspects, true)
	spare := func() (garbage [kinds][]target, err error) {
		if len(e.suspects) > 0 {
			if err := holders.take(ctx); err != nil {
				return garbage, err
			}
		}
		return e.targets()
	}
	holders.skip[tag[0].path] = true
	garbage, err := spare()
	if err == nil && !dryRun {
		err = remove(ctx, p, tag)
		holders.skip[tag[0].path] = false // a branch or a tag may have been made from it meanwhile
	}
	if err == nil {
		err = e.unpublish(ctx, name, &report, dryRun)
	}
	if err == nil {
		garbage, err = spare()
	}
	if err != nil {
		return Report{}, err
	}
	all := slices.Concat(garbage[:]...)
	if err := report.add(ctx, v, all); err != nil || dryRun {
		return report, err
	}
	return report, remove(ctx, p, all)
}

// unpublish takes a tag out of the Iceberg view, and spares what that still needs.
func (e *expiry) unpublish(ctx context.Context, tag string, report *Report, dryRun bool) error {
	earliest, err := meta.EarliestSnapshotID(ctx, e.view)
	if err != nil {
		return err
	}
	published, err := e.retire(ctx, ledger.Loss{Before: earliest, Tag: tag}, report, dryRun)
	if err != nil {
		return err
	}
	return sparePublished(ctx, e.view, published, earliest, e.suspects)
}

// gatherTagged suspects all that a tag holds, unless its snapshot holds that too.
func (e *expiry) gatherTagged(ctx context.Context, h holder) error {
	if s, err := meta.FindSnapshot(ctx, e.view, h.ID); err != nil || s.Same(h.Snapshot) {
		return err
	}
	w := &walker{view: e.view, visit: func(f file) { e.suspects[f.name] = f }}
	err := w.walk(ctx, h)
	if err != nil {
		clear(e.suspects) // not all of them may exist, so they are left to Clean
	}
	return err
}
