// Package spark_test has Spark share tables with the tarn binary, by the commands of docs/scaling-out.md.
package spark_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Most of the time goes into starting three JVMs, and little into any loop.
const quickJVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:+DisplayVMOutputToStderr -Xms512m"

// The first task waits for both executors, and tasks are then dealt to them in turn.
const clusterSettings = `
spark.app.name                               tarn
spark.master                                 local-cluster[2,1,1024]
spark.cores.max                              2
spark.scheduler.minRegisteredResourcesRatio  1
spark.scheduler.maxRegisteredResourcesWaitingTime 10m
spark.locality.wait                          0
spark.task.maxFailures                       1
spark.executor.extraJavaOptions              ` + quickJVM + `
spark.ui.enabled                             false
spark.sql.shuffle.partitions                 4
spark.sql.adaptive.enabled                   false
spark.sql.codegen.wholeStage                 false
spark.sql.session.timeZone                   UTC
`

// cluster is a Spark session with two executors, each in a process of its own.
type cluster struct {
	requests *json.Encoder
	answers  *json.Decoder
	busy     map[string]bool // the executors that have finished a task
}

// startCluster takes settings in the form of a properties file.
func startCluster(t *testing.T, settings string) *cluster {
	tools := must(filepath.Abs("../../.tools/spark"))
	home := t.TempDir() // executors work and log under it
	check(os.Symlink(filepath.Join(tools, "jars"), filepath.Join(home, "jars")))
	properties := filepath.Join(home, "spark.conf")
	check(os.WriteFile(properties, []byte(clusterSettings+settings), 0o600))

	args := strings.Fields(quickJVM)
	for _, opened := range []string{"java.lang.invoke", "java.net", "java.nio", "java.util", "sun.nio.ch", "sun.util.calendar"} {
		args = append(args, "--add-opens=java.base/"+opened+"=ALL-UNNAMED")
	}
	classPath := filepath.Join(tools, "classes") + string(os.PathListSeparator) + filepath.Join(tools, "jars", "*")
	driver := exec.Command("java", append(args, "-Xmx1g", "-cp", classPath, "SparkDriver", properties)...)
	driver.Dir = home
	driver.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "TZ=UTC", "SPARK_HOME="+home, "SPARK_SCALA_VERSION=2.12",
		"SPARK_LOCAL_DIRS="+home, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=127.0.0.1")
	var log strings.Builder
	driver.Stderr = &log
	input, output := must(driver.StdinPipe()), must(driver.StdoutPipe())
	check(driver.Start())
	t.Cleanup(func() {
		if err := errors.Join(input.Close(), driver.Wait()); err != nil {
			t.Errorf("Spark (has interop/install run?): %v\n%s", err, log.String()[max(0, log.Len()-8000):])
		}
	})
	return &cluster{json.NewEncoder(input), json.NewDecoder(output), map[string]bool{}}
}

// try returns a statement's rows, with commas between their values, or else Spark's error.
func (c *cluster) try(t *testing.T, sql string) (rows []string, failure string) {
	t.Helper()
	var answer struct {
		Rows, Executors []string
		Error           string
	}
	start := time.Now()
	if err := errors.Join(c.requests.Encode(sql), c.answers.Decode(&answer)); err != nil {
		t.Fatalf("Spark did not answer: %v", err)
	}
	t.Logf("%.1fs on executors %v: %.80s", time.Since(start).Seconds(), answer.Executors, strings.Join(strings.Fields(sql), " "))
	for _, id := range answer.Executors {
		c.busy[id] = true
	}
	return answer.Rows, answer.Error
}

func (c *cluster) sql(t *testing.T, sql string) []string {
	t.Helper()
	rows, failure := c.try(t, sql)
	if failure != "" {
		t.Fatalf("%s: %s", sql, failure)
	}
	return rows
}

func (c *cluster) wantFailure(t *testing.T, sql, mentions string) {
	t.Helper()
	if _, failure := c.try(t, sql); !strings.Contains(failure, mentions) {
		t.Errorf("%s: want a failure that mentions %q, got %q", sql, mentions, failure)
	}
}

// onBothExecutors fails unless each executor ran a task of the work.
func (c *cluster) onBothExecutors(t *testing.T, work func()) {
	t.Helper()
	clear(c.busy)
	work()
	if len(c.busy) != 2 || c.busy["driver"] {
		t.Errorf("tasks ran on %v, want two executors", c.busy)
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
