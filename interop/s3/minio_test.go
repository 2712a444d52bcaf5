// Package s3 tests Tarn against a real S3 server, MinIO, on loopback.
package s3

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tarnlake/tarn/interop/fakes3"
	"github.com/tarnlake/tarn/interop/minio"
	"github.com/tarnlake/tarn/store"
	"github.com/tarnlake/tarn/store/s3store"
)

var (
	endpoint, binary string
	server           *minio.Server
	root             = minio.Root
)

func TestMain(m *testing.M) {
	if err := withServer(func() { m.Run() }); err != nil {
		log.Fatal(err)
	}
}

func withServer(run func()) error {
	dir, err := os.MkdirTemp("", "tarn-minio")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "tarn")
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", binary, "./cmd/tarn").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}

	if server, err = minio.Start(dir); err != nil {
		return err
	}
	defer server.Kill()
	endpoint = server.Endpoint()
	run()
	return nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configFor(keys aws.Credentials) aws.Config { return server.Config(keys) }

// warehouse is the prefix "w" of a new bucket.
type warehouse struct {
	*testing.T
	bucket   string
	endpoint string
	keys     aws.Credentials
	client   *s3.Client
}

func newWarehouse(t *testing.T) warehouse {
	w := warehouse{T: t, bucket: strings.ToLower(rand.Text()), endpoint: endpoint, keys: root}
	w.client = s3.NewFromConfig(configFor(root), func(o *s3.Options) { o.UsePathStyle = true })
	_, err := w.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &w.bucket})
	check(t, err)
	return w
}

func (w warehouse) store() store.Store {
	s, err := s3store.Open(w.Context(), "s3://"+w.bucket+"/w", &s3store.Options{Config: new(configFor(w.keys)), Endpoint: w.endpoint})
	check(w.T, err)
	return s
}

// objects returns every key of the bucket, as the server lists them.
func (w warehouse) objects() (keys []string) {
	for pages := s3.NewListObjectsV2Paginator(w.client, &s3.ListObjectsV2Input{Bucket: &w.bucket}); pages.HasMorePages(); {
		page, err := pages.NextPage(w.Context())
		check(w.T, err)
		for _, object := range page.Contents {
			keys = append(keys, *object.Key)
		}
	}
	return keys
}

// try runs the binary. Its error holds what the binary said.
func (w warehouse) try(input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(w.Context(), 5*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, binary, args...)
	command.Env = append(fakes3.Environment(w.endpoint, w.keys.AccessKeyID, w.keys.SecretAccessKey),
		"AWS_SESSION_TOKEN="+w.keys.SessionToken, "TARN_WAREHOUSE=s3://"+w.bucket+"/w")
	var said strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(input), &said
	out, err := command.Output()
	if err != nil {
		err = fmt.Errorf("tarn %s: %w: %s", args[0], err, cmp.Or(said.String(), string(out)))
	}
	return string(out), err
}

func (w warehouse) run(input string, args ...string) string {
	w.Helper()
	out, err := w.try(input, args...)
	check(w.T, err)
	return out
}
