package interop

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/tarnlake/tarn/internal/paimon/types"
)

// Peer is another engine, in a process that answers one line of JSON with another.
// It is safe for goroutines.
type Peer struct {
	name    string
	process *exec.Cmd
	input   io.WriteCloser
	output  *json.Decoder
	turn    sync.Mutex
}

// StartJava starts Java Paimon from the checkout at root.
func StartJava(root string) (*Peer, error) {
	home := filepath.Join(root, ".tools", "java")
	classPath := filepath.Join(home, "classes") + string(os.PathListSeparator) + filepath.Join(home, "lib", "*")
	return start("java", exec.Command("java", "-Xmx3g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classPath, "Driver"))
}

// StartPython starts pypaimon from the checkout at root.
func StartPython(root string) (*Peer, error) {
	python := filepath.Join(root, ".tools", "pypaimon", "bin", "python")
	return start("pypaimon", exec.Command(python, filepath.Join(root, "interop", "python", "driver.py")))
}

func start(name string, process *exec.Cmd) (*Peer, error) {
	// The locale decides how Java spells file names, and the zone how it spells some partitions.
	process.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "TZ=UTC")
	process.Stderr = os.Stderr
	input, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, fmt.Errorf("start %s (has interop/install run?): %w", name, err)
	}
	return &Peer{name: name, process: process, input: input, output: json.NewDecoder(output)}, nil
}

// Close ends the process, and fails if it had crashed.
func (p *Peer) Close() error { return errors.Join(p.input.Close(), p.process.Wait()) }

// Name implements Engine.
func (p *Peer) Name() string { return p.name }

// Create implements Engine.
func (p *Peer) Create(ctx context.Context, t Table) error {
	fields, err := types.ParseFields(t.Columns)
	if err != nil {
		return err
	}
	fields, _ = types.Number(fields, 0)
	return p.call(ctx, "create", t, struct {
		Table
		Fields []types.Field `json:"fields"`
	}{t, fields}, nil)
}

// Write implements Engine.
func (p *Peer) Write(ctx context.Context, t Table, c Commit) error {
	return p.call(ctx, "write", t, c, nil)
}

// Read implements Engine. The peer is given the conditions both to plan with and to read with.
func (p *Peer) Read(ctx context.Context, t Table, q Query) (rows []Row, err error) {
	err = p.call(ctx, "read", t, q, &rows)
	return rows, err
}

// List implements Engine.
func (p *Peer) List(ctx context.Context, t Table) (names []string, err error) {
	err = p.call(ctx, "list", t, nil, &names)
	return names, err
}

// Plan returns what the peer would read for q.
func (p *Peer) Plan(ctx context.Context, t Table, q Query) (splits []Split, err error) {
	err = p.call(ctx, "plan", t, q, &splits)
	return splits, err
}

// Compact compacts every bucket, fully or as far as the peer sees fit. Only Java can.
func (p *Peer) Compact(ctx context.Context, t Table, full bool) error {
	return p.call(ctx, "compact", t, map[string]bool{"full": full}, nil)
}

// Alter makes the changes as one new schema.
func (p *Peer) Alter(ctx context.Context, t Table, changes ...Change) error {
	return p.call(ctx, "alter", t, changes, nil)
}

func (p *Peer) call(ctx context.Context, op string, t Table, args, result any) error {
	p.turn.Lock()
	defer p.turn.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	request := map[string]any{"op": op, "warehouse": t.Warehouse, "table": t.Name, "args": args}
	reply := struct {
		Result any
		Error  string
	}{Result: result}
	err := json.NewEncoder(p.input).Encode(request)
	if err == nil {
		err = p.output.Decode(&reply)
	}
	if err != nil {
		return fmt.Errorf("%s did not answer (has interop/install run?): %w", p.name, err)
	}
	if reply.Error != "" {
		return fmt.Errorf("%s: %s %s: %s", p.name, op, t.Name, reply.Error)
	}
	return nil
}
