package catalog

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"golang.org/x/sync/errgroup"

	"github.com/tarnlake/tarn/internal/errs"
	"github.com/tarnlake/tarn/internal/must"
	"github.com/tarnlake/tarn/store"
)

const (
	racerArgument = "race-in"
	racers        = 16
	callsPerRacer = 10
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // the heap is so small that the collector would run all the time
	if len(os.Args) == 4 && os.Args[1] == racerArgument {
		must.Do(json.NewEncoder(os.Stdout).Encode(race(os.Args[2], must.Get(strconv.Atoi(os.Args[3])))))
		return
	}
	m.Run()
}

// call is one operation of a racer, and its answer.
type call struct {
	Op, Name, Other string // Other is a new table's mark, or a new name
	Answer          string
	Start, End      int64
}

var racedNames = []string{"a.x", "a.y", "b.x"}

func race(dir string, id int) (calls []call) {
	random, c := rand.New(rand.NewPCG(1, uint64(id))), open(store.Disk(dir))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	for i := range callsPerRacer {
		next := call{Op: pick("create", "create", "drop", "drop", "rename", "rename", "read", "drop namespace"), Name: pick(racedNames...)}
		if next.Other = fmt.Sprint(id, "-", i); next.Op == "rename" {
			next.Other = pick(racedNames...)
		}
		calls = append(calls, next.run(c))
	}
	return calls
}

func (k call) run(c *Catalog) call {
	var err error
	k.Start, k.Answer = time.Now().UnixNano(), "done"
	switch k.Op {
	case "create":
		_, err = c.Create(ctx, k.Name, marked(k.Other))
	case "drop":
		_, err = c.Drop(ctx, k.Name, false)
	case "rename":
		err = c.Rename(ctx, k.Name, k.Other)
	case "drop namespace":
		err = c.DropNamespace(ctx, parentOf(k.Name))
	case "read":
		var table *Table
		if table, err = c.Table(ctx, k.Name); err == nil {
			if schema, schemaErr := table.Schema(ctx); schemaErr == nil {
				k.Answer = schema.Comment
			} else {
				err = schemaErr
			}
		}
	}
	if k.End = time.Now().UnixNano(); err != nil {
		k.Answer = err.Error()
	}
	for _, kind := range []error{errs.NotFound, errs.Exists, errs.NotEmpty} {
		if errors.Is(err, kind) {
			k.Answer = kind.Error()
		}
	}
	return k
}

// serially makes a call on a catalog that maps tables to their marks, and namespaces to anything.
func serially(names map[string]string, k call) (answer string) {
	mark, found := names[k.Name]
	namespace := parentOf(k.Name)
	switch {
	case k.Op == "create" && found, k.Op == "rename" && found && names[k.Other] != "":
		return errs.Exists.Error()
	case k.Op == "create":
		names[k.Name], names[namespace] = k.Other, "namespace"
	case k.Op == "drop namespace" && names[namespace] != "":
		for name := range names {
			if parentOf(name) == namespace {
				return errs.NotEmpty.Error()
			}
		}
		delete(names, namespace)
	case !found, k.Op == "rename" && names[parentOf(k.Other)] == "":
		return errs.NotFound.Error()
	case k.Op == "read":
		return mark
	case k.Op == "rename":
		names[k.Other] = mark
		fallthrough
	default:
		delete(names, k.Name)
	}
	return "done"
}

func TestSixteenProcessesLeaveACatalogThatASerialOrderExplains(t *testing.T) {
	t.Parallel()
	dir, histories := t.TempDir(), make([][]call, racers+1)
	var group errgroup.Group
	for id := range racers {
		group.Go(func() error {
			racer := exec.CommandContext(t.Context(), os.Args[0], racerArgument, dir, strconv.Itoa(id))
			racer.Stderr = os.Stderr
			out, err := racer.Output()
			return errors.Join(err, json.Unmarshal(out, &histories[id]))
		})
	}
	must.Do(group.Wait())
	s, tables := store.Disk(dir), 0
	for _, name := range racedNames {
		last := call{Op: "read", Name: name}.run(open(s))
		if histories[racers] = append(histories[racers], last); last.Answer != errs.NotFound.Error() {
			tables++
		}
	}

	var history []porcupine.Operation
	answers := map[string]int{}
	for id, calls := range histories {
		for _, k := range calls {
			history = append(history, porcupine.Operation{ClientId: id, Input: k, Call: k.Start, Return: k.End})
			answers[k.Op+": "+k.Answer]++
		}
	}
	model := porcupine.Model{
		Init: func() any { return map[string]string{} },
		Step: func(state, input, _ any) (bool, any) {
			next := maps.Clone(state.(map[string]string))
			return serially(next, input.(call)) == input.(call).Answer, next
		},
		Equal: func(a, b any) bool { return maps.Equal(a.(map[string]string), b.(map[string]string)) },
	}
	if !porcupine.CheckOperations(model, history) {
		t.Errorf("no serial order explains %+v", histories)
	}
	if answers["create: done"] == 0 || answers["drop: done"] == 0 {
		t.Errorf("too little happened: %v", answers)
	}
	listed, stored := strings.Count(describe(open(s), ""), "="), len(filesOf(s, "a.db"))+len(filesOf(s, "b.db"))
	if listed != tables || stored != tables {
		t.Errorf("%d tables can be read, %d are listed, and %d files are stored", tables, listed, stored)
	}
}
