package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// results are the raw figures, which may come from several runs at one scale.
type results struct {
	Scale   float64 `json:"scale"`
	Machine string  `json:"machine"`
	PGO     bool    `json:"pgo"`
	Cells   []cell  `json:"cells"`
}

// cell is how one contender did on one workload and data set. It has times or a failure.
type cell struct {
	Workload  string    `json:"workload"`
	Corpus    string    `json:"data"`
	Contender string    `json:"contender"`
	Seconds   []float64 `json:"seconds,omitempty"`
	Peak      int64     `json:"peak,omitempty"`    // resident bytes, in the worst run
	Written   int64     `json:"written,omitempty"` // bytes, in the last run
	Budget    int64     `json:"budget,omitempty"`
	Traffic   *traffic  `json:"traffic,omitempty"` // in the last run
	Failure   string    `json:"failure,omitempty"`
	StoppedAt float64   `json:"stoppedAt,omitempty"` // seconds, which the step would have passed
}

func (c *cell) add(m measurement, budget int64) {
	c.Seconds, c.Peak = append(c.Seconds, m.seconds), max(c.Peak, m.peak)
	c.Written, c.Traffic, c.Budget = m.written, m.traffic, budget
}

// time returns the median, or the least that a stopped contender would have taken, or else 0.
func (c cell) time() float64 {
	if len(c.Seconds) == 0 {
		return c.StoppedAt
	}
	return middle(c.Seconds)
}

func describeMachine() string {
	return fmt.Sprintf("%d cores, %s/%s, %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
}

func (r *results) index(workload, corpus, contender string) int {
	return slices.IndexFunc(r.Cells, func(c cell) bool {
		return c.Workload == workload && c.Corpus == corpus && c.Contender == contender
	})
}

// find returns the zero cell for what was not run.
func (r *results) find(workload, corpus, contender string) cell {
	if i := r.index(workload, corpus, contender); i >= 0 {
		return r.Cells[i]
	}
	return cell{}
}

func (r *results) merge(cells []cell) {
	for _, c := range cells {
		if i := r.index(c.Workload, c.Corpus, c.Contender); i >= 0 {
			r.Cells[i] = c
		} else {
			r.Cells = append(r.Cells, c)
		}
	}
}

func loadResults(path string, scale float64) (*results, error) {
	r := &results{Scale: scale}
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	if r.Scale != scale {
		return nil, fmt.Errorf("%s holds results at scale %g, not %g", path, r.Scale, scale)
	}
	return r, nil
}

func (r *results) save(path string) error {
	data, err := json.MarshalIndent(r, "", "\t")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	// An interrupted run must not cost the results before it.
	part := fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := os.WriteFile(part, append(data, '\n'), 0o666); err != nil {
		return err
	}
	return os.Rename(part, path)
}
