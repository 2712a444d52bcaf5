package main

import (
	"context"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tarnlake/tarn/interop/minio"
	"github.com/tarnlake/tarn/store/s3store"
)

const s3Bucket = "bench"

// s3Server is MinIO behind a proxy, both on loopback.
type s3Server struct {
	minio      *minio.Server
	proxy      *proxy
	front      *httptest.Server
	warehouses int
}

func startS3(ctx context.Context, dir string) (*s3Server, error) {
	minio.Program = filepath.Join(tools, "minio", "bin", "minio")
	server, err := minio.Start(dir)
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(server.Config(minio.Root), func(o *s3.Options) { o.UsePathStyle = true })
	back, err := url.Parse(server.Endpoint())
	if err == nil {
		_, err = client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new(s3Bucket)})
	}
	if err != nil {
		server.Kill()
		return nil, err
	}
	p := newProxy(back)
	return &s3Server{minio: server, proxy: p, front: httptest.NewServer(p)}, nil
}

func (s *s3Server) stop() {
	s.minio.Kill()
	s.front.Close()
}

// upload copies a warehouse to a new location, and returns that.
func (s *s3Server) upload(ctx context.Context, dir string) (string, error) {
	s.warehouses++
	location := fmt.Sprintf("s3://%s/%d", s3Bucket, s.warehouses)
	to, err := s3store.Open(ctx, location, &s3store.Options{Config: new(s.minio.Config(minio.Root))})
	if err != nil {
		return "", err
	}
	from := os.DirFS(dir)
	return location, fs.WalkDir(from, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(from, name)
		if err != nil {
			return err
		}
		return to.Put(ctx, name, data)
	})
}
