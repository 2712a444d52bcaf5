package s3

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/tarnlake/tarn/internal/shareddata"
)

func load(table string, flags ...string) []string {
	return append([]string{"load", table, "-", "--input-format", "csv"}, flags...)
}

// rows returns the lines of a scan, sorted and without the header.
func (w warehouse) rows(args ...string) []string {
	w.Helper()
	return slices.Sorted(strings.Lines(strings.SplitAfterN(w.run("", append([]string{"scan"}, args...)...), "\n", 2)[1]))
}

func (w warehouse) wantRows(want []string, args ...string) {
	w.Helper()
	if got := w.rows(args...); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.Fatalf("scan %s: got %d rows, want %d; they start %q", args, len(got), len(want), got[:min(len(got), 50)])
	}
}

func (w warehouse) wantFailure(want, input string, args ...string) {
	w.Helper()
	_, err := w.try(input, args...)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), w.keys.SecretAccessKey) {
		w.Errorf("got %v, want %q", err, want)
	}
}

// The same job on disk is checked cell by cell against the input, in the CLI's own tests.
func TestUpsertRunways(t *testing.T) {
	older, newer := shareddata.Path(t, "ourairports/runways-2023-08-24.csv"), shareddata.Path(t, "ourairports/runways-2026-08-22.csv")
	w, disk := newWarehouse(t), t.TempDir()
	for _, where := range []string{"s3a://" + w.bucket + "/w/", disk} {
		w.run("", "load", "runways", older, "--key", "id", "-w", where)
		w.run("", "load", "runways", newer, "-w", where)
	}
	for snapshot, count := range map[string]int{"1": 45040, "2": 48333} {
		want := w.rows("runways", "--snapshot", snapshot, "-w", disk)
		if len(want) != count {
			t.Errorf("snapshot %s has %d rows, want %d", snapshot, len(want), count)
		}
		w.wantRows(want, "runways", "--snapshot", snapshot)
	}
	s := w.store()
	for _, key := range w.objects() {
		data, err := s.Get(t.Context(), strings.TrimPrefix(key, "w/"))
		if check(t, err); strings.Contains(string(data), "dummy-") || strings.HasSuffix(key, ".tmp") {
			t.Errorf("%s is a leftover, or holds a credential", key)
		}
	}
}

func TestOddPartitions(t *testing.T) {
	w := newWarehouse(t)
	want := []string{"1,a b\n", "2,a+b\n", "3,100%\n", "4,%41\n", "5,東京\n", "6,a/b\n", "7,?x=&#<\n", "8,..\n"}
	w.run("id,p\n"+strings.Join(want, ""), load("t", "--partition-by", "p")...)
	w.wantRows(want, "t")
}

func TestReadOnlyCredentials(t *testing.T) {
	w := newWarehouse(t)
	w.run("id,v\n1,a\n2,b\n", load("t", "--key", "id")...)
	before := w.objects()
	allow := func(actions string) {
		session, err := sts.NewFromConfig(configFor(root)).AssumeRole(t.Context(), &sts.AssumeRoleInput{
			RoleArn: new("arn:minio:iam:::role/unused"), RoleSessionName: new("reader"),
			Policy: new(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": [` + actions + `], "Resource": ["arn:aws:s3:::*"]}]}`),
		})
		check(t, err)
		keys := session.Credentials
		w.keys = aws.Credentials{AccessKeyID: *keys.AccessKeyId, SecretAccessKey: *keys.SecretAccessKey, SessionToken: *keys.SessionToken}
	}

	allow(`"s3:GetObject", "s3:ListBucket"`)
	w.wantRows([]string{"1,a\n", "2,b\n"}, "t")
	if out := w.run("", "ls", "default"); !strings.Contains(out, "default.t") {
		t.Errorf("ls printed %q", out)
	}
	w.run("", "show", "t", "files")
	w.wantFailure("exit status 3", "", "scan", "absent")
	w.wantFailure("access denied; this needs s3:PutObject", "id,v\n3,c\n", load("t")...)
	if after := w.objects(); !slices.Equal(after, before) {
		t.Errorf("the bucket went from %q to %q", before, after)
	}

	allow(`"s3:GetObject"`)
	w.wantFailure("s3:ListBucket", "", "scan", "t")
}

func TestMistakes(t *testing.T) {
	w := newWarehouse(t)
	w.wantFailure(`there is no bucket "absent"`, "id\n1\n", load("t", "-w", "s3://absent")...)
	w.keys.SecretAccessKey = "wrong-secret"
	w.wantFailure("refused the AWS credentials", "", "scan", "t")
}

// behindLossyProxy loses the answer to every third snapshot that the server saves.
func (w warehouse) behindLossyProxy(saved *atomic.Int32) warehouse {
	target, err := url.Parse(endpoint)
	check(w.T, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Host = r.In.Host // which is signed
		},
		ModifyResponse: func(r *http.Response) error {
			created := r.Request.Method == http.MethodPut && r.StatusCode == http.StatusOK
			if created && strings.Contains(r.Request.URL.Path, "/snapshot-") && saved.Add(1)%3 == 0 {
				r.StatusCode = http.StatusInternalServerError
			}
			return nil
		},
	})
	w.Cleanup(proxy.Close)
	w.endpoint = proxy.URL
	return w
}

// The table has no key, so a commit that landed twice would show.
func TestEightWritersLoseAndDoubleNothing(t *testing.T) {
	const writers, commits = 8, 5
	var saved atomic.Int32
	direct := newWarehouse(t)
	for name, w := range map[string]warehouse{"direct": direct, "lossy": direct.behindLossyProxy(&saved)} {
		w.run("", "create", name, "--schema", "writer INT, n INT")
		var want []string
		var processes sync.WaitGroup
		for writer := range writers {
			for n := range commits {
				want = append(want, fmt.Sprintf("%d,%d\n", writer, n))
			}
			mine := want[len(want)-commits:]
			processes.Go(func() {
				for _, row := range mine {
					if _, err := w.try("writer,n\n"+row, load(name)...); err != nil {
						t.Error(err)
					}
				}
			})
		}
		processes.Wait()
		w.wantRows(want, name)
	}
	if saved.Load() < writers*commits {
		t.Errorf("the proxy saw %d snapshots saved", saved.Load())
	}
}

func TestRenameAndDrop(t *testing.T) {
	w := newWarehouse(t)
	w.run("id\n1\n", load("db.a")...)
	w.run("", "rename", "db.a", "db.b")
	w.run("id\n2\n", load("db.a")...)
	w.wantRows([]string{"1\n"}, "db.b")
	w.wantRows([]string{"2\n"}, "db.a")
	w.run("", "drop", "db.a")
	w.run("", "drop", "db.b")
	w.wantFailure("exit status 3", "", "scan", "db.b")
	for _, key := range w.objects() {
		if strings.HasSuffix(key, ".parquet") && !strings.HasPrefix(key, "w/__manifest/") {
			t.Errorf("%s was left", key)
		}
	}
}
