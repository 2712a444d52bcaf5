package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"time"
)

const (
	metadataArgument = "metadata"
	smallTableFiles  = 1000
	// quickRuns is how often the tasks of a few milliseconds are timed, each on another partition.
	quickRuns = 21
)

// metadataBench measures how the cost of planning and committing grows with a table.
type metadataBench struct {
	large, small           shape
	commits, runs          int
	peers                  []planningPeer
	peerLimit              time.Duration
	dir, profiles, scratch string
}

// planningPeer is a program that plans the large table and prints an outcome.
type planningPeer struct {
	name    string
	target  float64 // for its time over Tarn's
	command func(m *metadataBench) []string
}

var planningPeers = []planningPeer{{"java", 2, javaPlan}, pythonPlanner("pypaimon-rust"), pythonPlanner("pypaimon")}

func javaPlan(m *metadataBench) []string {
	warmUps := min(max(3_000_000/m.large.Files, 3), 30)
	return []string{
		// The heap is fixed, or the collection before each run would shrink it.
		"java", "-XX:+UseParallelGC", "-XX:InitialRAMPercentage=50", "-XX:MaxRAMPercentage=50",
		"-cp", filepath.Join(checkout, ".tools", "java", "lib", "*"), filepath.Join("java", "Plan.java"),
		m.scratch, m.large.Name, strconv.Itoa(warmUps), strconv.Itoa(m.runs),
	}
}

func pythonPlanner(name string) planningPeer {
	return planningPeer{name, 10, func(m *metadataBench) []string {
		python := filepath.Join(checkout, ".tools", "pypaimon", "bin", "python")
		return []string{python, filepath.Join("python", "plan.py"), name, m.scratch, m.large.Name, m.small.Name}
	}}
}

func parseMetadataFlags(args []string) *metadataBench {
	m := &metadataBench{large: shape{Name: "bench.large"}, peers: planningPeers}
	flag.IntVar(&m.large.Files, "files", 1_000_000, "files in the generated table; 0 leaves only the commits")
	flag.IntVar(&m.large.Partitions, "partitions", 1000, "partitions in the generated table")
	flag.IntVar(&m.large.Spread, "spread", 10, "partitions that fill at a time, and so share commits")
	flag.IntVar(&m.commits, "commits", 10_000, "the commit to compare with number 100; 0 leaves them out")
	flag.IntVar(&m.runs, "runs", 5, "timed full plans by Tarn and by Java; pypaimon plans once")
	flag.DurationVar(&m.peerLimit, "peer-limit", 15*time.Minute, "stop a peer after this long; 0 leaves the peers out")
	flag.StringVar(&m.dir, "dir", "", "keep scratch files under `DIR` (default the system's temporary directory)")
	flag.StringVar(&m.profiles, "cpuprofile", "", "write a CPU profile of each of Tarn's tasks to `DIR`/TASK.prof")
	subsetFlag("peers", &m.peers, func(p planningPeer) string { return p.name })
	err := flag.CommandLine.Parse(args)
	if err != nil || flag.NArg() > 0 || min(m.large.Partitions, m.large.Spread, m.runs) < 1 || m.peerLimit < 0 ||
		m.large.Files != 0 && m.large.Files < m.large.Partitions || m.commits != 0 && m.commits < earlyCommit {
		fmt.Fprintln(os.Stderr, "bench metadata takes only flags, with at least 1 run, 1 partition, 1 file in each, and 100 commits")
		flag.Usage()
		os.Exit(2)
	}
	if m.peerLimit == 0 {
		m.peers = nil
	}
	m.small = shape{Name: "bench.small", Files: smallTableFiles, Partitions: 1, Spread: 1}
	return m
}

func (m *metadataBench) run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if m.profiles != "" {
		if err := os.MkdirAll(m.profiles, 0o777); err != nil {
			return err
		}
	}
	scratch, err := os.MkdirTemp(m.dir, "tarn-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	if m.scratch, err = filepath.Abs(scratch); err != nil {
		return err
	}

	fmt.Printf("Medians, with ranges; %d cores, %s/%s, %s\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	if m.large.Files > 0 {
		for _, part := range []func(context.Context) error{m.generate, m.measureWriterStart, m.measurePlans} {
			if err := part(ctx); err != nil {
				return err
			}
		}
	}
	if m.commits == 0 {
		return nil
	}
	if err := m.measureCommits(ctx, "scan", nil); err != nil {
		return err
	}
	return m.measureCommits(ctx, "write-only snapshot", snapshotModeOptions())
}

func (m *metadataBench) generate(ctx context.Context) error {
	var o outcome
	for _, table := range []*shape{&m.small, &m.large} {
		o = outcome{}
		if err := m.perform(ctx, task{Op: taskGenerate, Table: *table}, &o); err != nil {
			return err
		}
		if err := table.locate(ctx, m.scratch); err != nil {
			return err
		}
	}
	fmt.Printf("Committed %d files to %d partitions, %d at a time, in %.1f s and %.0f MiB.\n",
		m.large.Files, m.large.Partitions, m.large.Spread, o.Seconds[0], mebibytes(o.peak))
	return nil
}

// sample returns the partition for one of the quick runs. They lie evenly over the table.
func (s shape) sample(run int) int { return run * (s.Partitions - 1) / (quickRuns - 1) }

func (m *metadataBench) measureWriterStart(ctx context.Context) error {
	var small, large outcome
	for run := range quickRuns {
		if err := m.perform(ctx, task{Op: taskStartWriter, Table: m.small}, &small); err != nil {
			return err
		}
		if err := m.perform(ctx, task{Op: taskStartWriter, Table: m.large, Partition: m.large.sample(run)}, &large); err != nil {
			return err
		}
	}
	printSection("Writer start, write-only snapshot mode")
	printTime(fmt.Sprint(m.small.Files, " files"), small.Seconds, "")
	printTime(fmt.Sprint(m.large.Files, " files"), large.Seconds, "")
	printAtMost("ratio", middle(large.Seconds)/middle(small.Seconds), 2, "x")
	return nil
}

func (m *metadataBench) measurePlans(ctx context.Context) error {
	var full, one outcome
	for range m.runs {
		if err := m.perform(ctx, task{Op: taskPlan, Table: m.large}, &full); err != nil {
			return err
		}
		if err := full.checkFiles("tarn", m.large.Files); err != nil {
			return err
		}
	}
	for run := range quickRuns {
		partition := m.large.sample(run)
		if err := m.perform(ctx, task{Op: taskPlanPartition, Table: m.large, Partition: partition}, &one); err != nil {
			return err
		}
		if err := one.checkFiles("tarn", m.large.filesIn(partition)); err != nil {
			return err
		}
	}
	printSection("Plans, with Tarn's cache empty and Java's off; the files are in the system's page cache")
	printTime("tarn, one partition", one.Seconds, "")
	printTime("tarn", full.Seconds, fmt.Sprint(full.Files, " files"))
	printAtMost("one partition's share", 100*middle(one.Seconds)/middle(full.Seconds), 2, "%")
	printAtMost("tarn's peak memory", mebibytes(full.peak), 512, "MiB")
	for _, peer := range m.peers {
		if err := m.measurePeer(ctx, peer, middle(full.Seconds)); err != nil {
			return err
		}
	}
	return nil
}

func (m *metadataBench) measurePeer(ctx context.Context, peer planningPeer, tarnSeconds float64) error {
	limited, cancel := context.WithTimeout(ctx, m.peerLimit)
	defer cancel()
	var o outcome
	err := o.collect(limited, peer.command(m), nil)
	if err != nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		fmt.Printf("  %s was stopped after %s: no ratio, and its files are unchecked\n", peer.name, m.peerLimit)
		return nil
	}
	if err != nil {
		return err
	}
	printTime(peer.name, o.Seconds, fmt.Sprintf("%d files, peak %.0f MiB", o.Files, mebibytes(o.peak)))
	printAtLeast(peer.name+" over tarn", middle(o.Seconds)/tarnSeconds, peer.target, "x")
	return o.checkFiles(peer.name, m.large.Files)
}

// perform has a new process of Tarn do the task.
func (m *metadataBench) perform(ctx context.Context, t task, o *outcome) error {
	t.Dir = m.scratch
	if m.profiles != "" {
		t.Profile = filepath.Join(m.profiles, t.Op+".prof")
	}
	request, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return o.collect(ctx, []string{os.Args[0], metadataWorkerArgument}, request)
}

// collect runs a worker and adds its times to those in o.
func (o *outcome) collect(ctx context.Context, command []string, request []byte) error {
	process := exec.CommandContext(ctx, command[0], command[1:]...)
	process.Stdin, process.Stderr = bytes.NewReader(request), os.Stderr
	reply, err := process.Output()
	var latest outcome
	if err == nil {
		err = json.Unmarshal(reply, &latest)
	}
	if err != nil {
		return fmt.Errorf("run %s: %w", process, err)
	}
	*o = outcome{slices.Concat(o.Seconds, latest.Seconds), latest.Files, max(o.peak, peakMemory(process.ProcessState))}
	return nil
}

func (o *outcome) checkFiles(who string, want int) error {
	if o.Files != want {
		return fmt.Errorf("the plan by %s has %d files, want %d", who, o.Files, want)
	}
	return nil
}
