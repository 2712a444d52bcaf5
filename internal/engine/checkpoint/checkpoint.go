// Package checkpoint makes sure that each checkpoint of a writer is committed once.
//
// The snapshot decides whether a commit happened, but another engine may expire it. So a commit
// first records its intent, which names the snapshot that it will try to create, and afterwards the
// outcome. Whoever finds an intent without an outcome reads that snapshot. Only if it has expired
// by then is the answer unknown, and Tarn's own expiry settles intents first.
package checkpoint

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/gate"
	"github.com/tarnlake/tarn/internal/paimon/meta"
)

// The limits of a writer's id and of a payload.
const (
	maxWriterBytes  = 200
	maxPayloadBytes = 64 << 10
)

// ErrRepeated says that the writer has committed this checkpoint, or a later one.
var ErrRepeated = errors.New("the checkpoint was committed before")

// Mark is a checkpoint of some writer.
type Mark struct {
	Number     int64  `json:"checkpoint"`
	Payload    []byte `json:"payload,omitempty"`
	Snapshot   int64  `json:"snapshot,omitempty"` // 0 if it came without rows
	TimeMillis int64  `json:"timeMillis"`
}

// Check refuses what cannot be a writer's checkpoint.
func Check(writer string, m Mark) error {
	switch {
	case strings.TrimSpace(writer) == "":
		return errs.New(errs.Invalid, "a checkpoint needs a writer's id")
	case len(writer) > maxWriterBytes || !utf8.ValidString(writer) || strings.ContainsFunc(writer, unicode.IsControl):
		return errs.New(errs.Invalid, "a writer's id is text of at most %d bytes, without control characters", maxWriterBytes)
	case m.Number < 0:
		return errs.New(errs.Invalid, "checkpoint %d is negative", m.Number)
	case len(m.Payload) > maxPayloadBytes:
		return errs.New(errs.Invalid, "a checkpoint's payload of %d bytes is over the limit of %d", len(m.Payload), maxPayloadBytes)
	}
	return nil
}

// State is what is known of a writer as of some snapshot. Its intents are those still open: later
// than that snapshot, or lost with it.
type State struct {
	record
	latest  int64
	changed bool // since the record was stored
}

// Find returns a writer's state. latest was read before the call, and may be nil. Intents with the
// given UUIDs are known to have failed.
func Find(ctx context.Context, v *gate.View, writer string, latest *meta.Snapshot, failed ...string) (*State, error) {
	birth, err := birthOf(ctx, v)
	if err != nil {
		return nil, err
	}
	s, err := find(ctx, v, (&record{Writer: writer, Birth: birth}).dir(), latest, failed)
	if err == nil {
		s.Writer, s.Birth = writer, birth
	}
	return s, err
}

func find(ctx context.Context, v *gate.View, dir string, latest *meta.Snapshot, failed []string) (*State, error) {
	r, err := load(ctx, v, dir)
	if err != nil {
		return nil, err
	}
	s := &State{record: r}
	if s.Intents = nil; latest != nil {
		s.latest = latest.ID
	}
	for _, i := range r.Intents {
		if slices.Contains(failed, i.UUID) {
			continue
		}
		switch landed, known, err := outcome(ctx, v, i, latest); {
		case err != nil:
			return nil, err
		case !known:
			s.Intents = append(s.Intents, i)
		case landed:
			s.raise(i.Mark)
		}
	}
	s.dropPassed()
	s.changed = len(s.Intents) != len(r.Intents)
	return s, nil
}

func outcome(ctx context.Context, v *gate.View, i intent, latest *meta.Snapshot) (landed, known bool, _ error) {
	if latest == nil || i.Snapshot > latest.ID {
		return false, false, nil
	}
	if i.Tentative { // and yet its number is taken
		return false, true, nil
	}
	if i.Snapshot == latest.ID {
		return latest.UUID == i.UUID, true, nil
	}
	s, err := meta.FindSnapshot(ctx, v, i.Snapshot)
	if s == nil {
		return false, false, err
	}
	// A stalled writer's file, in a number that expiry had freed, proves nothing either way.
	earliest, err := meta.EarliestSnapshotID(ctx, v)
	if err != nil || earliest > s.ID {
		return false, false, err
	}
	next, err := meta.FindSnapshot(ctx, v, s.ID+1)
	return s.UUID == i.UUID, next != nil, err
}

func (s *State) raise(m Mark) {
	if s.Last == nil || m.Number > s.Last.Number {
		s.Last, s.changed = &m, true
	}
}

// dropPassed forgets the intents whose outcome no longer matters.
func (s *State) dropPassed() {
	s.Intents = slices.DeleteFunc(s.Intents, func(i intent) bool { return s.Last != nil && i.Number <= s.Last.Number })
}

// Doubt returns the highest checkpoint above the last whose outcome cannot be known, or nil.
func (s *State) Doubt() (doubt *Mark) {
	for _, i := range s.Intents {
		if i.Snapshot <= s.latest && (doubt == nil || i.Number > doubt.Number) {
			doubt = &i.Mark
		}
	}
	return doubt
}

// Unknown returns errs.OutcomeUnknown if there is a Doubt.
func (s *State) Unknown() error {
	doubt := s.Doubt()
	if doubt == nil {
		return nil
	}
	return errs.New(errs.OutcomeUnknown, "checkpoint %d of writer %q may or may not be committed: its process stopped while creating snapshot %d, "+
		"which another engine has since expired; look for its rows, and go on with a higher checkpoint", doubt.Number, s.Writer, doubt.Snapshot)
}

// Admit returns ErrRepeated or errs.OutcomeUnknown unless a checkpoint is surely new.
func (s *State) Admit(number int64) error {
	if s.Last != nil && number <= s.Last.Number {
		return ErrRepeated
	}
	if doubt := s.Doubt(); doubt != nil && number <= doubt.Number {
		return s.Unknown()
	}
	return nil
}

// Busy reports whether another commit of the writer may yet land.
func (s *State) Busy() bool {
	return slices.ContainsFunc(s.Intents, func(i intent) bool { return i.Snapshot > s.latest })
}

// Intend records that next, the snapshot after the state's, will commit a checkpoint that was admitted.
// unused fails if any snapshot has had the number of next.
//
// An expiry is sure to settle only the intents that are older than the snapshots that it removes. So
// the intent is tentative until it is known to be that old. Should the process stall before it makes
// it firm, the expiry has stored the next record, and ErrMoved is the result.
func (s *State) Intend(ctx context.Context, p *gate.Permit, m Mark, next *meta.Snapshot, unused func() error) error {
	m.Snapshot, m.TimeMillis = next.ID, next.TimeMillis
	s.Intents = append(s.Intents, intent{Mark: m, UUID: next.UUID, Tentative: true})
	if err := s.store(ctx, p); err != nil {
		return err
	}
	if err := unused(); err != nil {
		return err
	}
	s.Intents[len(s.Intents)-1].Tentative = false
	return s.store(ctx, p)
}

// Advance commits a checkpoint that was admitted and has no rows, unless the writer is Busy.
func (s *State) Advance(ctx context.Context, p *gate.Permit, m Mark) error {
	m.TimeMillis = time.Now().UnixMilli()
	s.raise(m)
	s.dropPassed()
	return s.store(ctx, p)
}

// Conclude records the outcome of a commit's tries: the checkpoint that landed, if any did, and the
// UUIDs of all of them. It also keeps what others' intents have come to.
func (s *State) Conclude(ctx context.Context, p *gate.Permit, landed *Mark, tries []string) error {
	return settle(ctx, p, s.dir(), landed, tries)
}

func settle(ctx context.Context, p *gate.Permit, dir string, landed *Mark, tries []string) error {
	for {
		latest, err := meta.LatestSnapshot(ctx, p)
		if err != nil {
			return err
		}
		s, err := find(ctx, p.View, dir, latest, tries)
		if err != nil || s.number == 0 {
			return err
		}
		if landed != nil {
			s.raise(*landed)
			s.dropPassed()
		}
		if !s.changed {
			return nil
		}
		if err := s.store(ctx, p); !errors.Is(err, ErrMoved) {
			return err
		}
	}
}

// Settle records what every writer's intents have come to, so that their snapshots can expire.
func Settle(ctx context.Context, p *gate.Permit) error {
	return eachDir(ctx, p.View, func(dir string) error { return settle(ctx, p, dir, nil, nil) })
}

// All returns the states of the writers that have or may have a checkpoint, sorted by id.
func All(ctx context.Context, v *gate.View) (all []*State, _ error) {
	latest, err := meta.LatestSnapshot(ctx, v)
	if err != nil {
		return nil, err
	}
	birth, err := birthOf(ctx, v)
	if err != nil {
		return nil, err
	}
	err = eachDir(ctx, v, func(dir string) error {
		s, err := find(ctx, v, dir, latest, nil)
		if err == nil && s.Birth == birth && (s.Last != nil || s.Doubt() != nil) {
			all = append(all, s)
		}
		return err
	})
	slices.SortFunc(all, func(a, b *State) int { return strings.Compare(a.Writer, b.Writer) })
	return all, err
}

func eachDir(ctx context.Context, v *gate.View, do func(dir string) error) error {
	for info, err := range v.List(ctx, Dir) {
		if err == nil && info.IsDir {
			err = do(Dir + "/" + info.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
