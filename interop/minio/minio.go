// Package minio runs a real S3 server on loopback.
package minio

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/tarnlake/tarn/interop/fakes3"
)

// Program is the server's path. The default suits the suites one directory below interop.
var Program = "../../.tools/minio/bin/minio"

// Root is the keys that may do anything.
var Root = aws.Credentials{AccessKeyID: fakes3.AccessKey, SecretAccessKey: fakes3.SecretKey}

// Server keeps its address and its objects when it is killed and started again.
type Server struct {
	dir, address string
	process      *exec.Cmd
}

// Start returns a server that is ready, and keeps its files in dir.
func Start(dir string) (*Server, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	if err := free.Close(); err != nil {
		return nil, err
	}
	s := &Server{dir: dir, address: free.Addr().String()}
	return s, s.Restart()
}

// Endpoint returns the server's URL.
func (s *Server) Endpoint() string { return "http://" + s.address }

// Config leads a client to the server and nowhere else.
func (s *Server) Config(keys aws.Credentials) aws.Config {
	return aws.Config{Region: "us-east-1", BaseEndpoint: new(s.Endpoint()), Credentials: credentials.StaticCredentialsProvider{Value: keys}}
}

// Restart kills the server if it runs, and returns when it is ready again.
func (s *Server) Restart() error {
	s.Kill()
	process := exec.Command(Program, "server", "--quiet", "--address", s.address, filepath.Join(s.dir, "data"))
	process.Env = []string{
		"HOME=" + s.dir, "MINIO_BROWSER=off", "MINIO_UPDATE=off",
		"MINIO_ROOT_USER=" + Root.AccessKeyID, "MINIO_ROOT_PASSWORD=" + Root.SecretAccessKey,
	}
	process.Stderr = os.Stderr
	if err := process.Start(); err != nil {
		return fmt.Errorf("%w; run interop/install minio", err)
	}
	s.process = process
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if answer, err := http.Get(s.Endpoint() + "/minio/health/cluster"); err == nil {
			_ = answer.Body.Close()
			if answer.StatusCode == http.StatusOK {
				return nil
			}
		}
	}
	s.Kill()
	return errors.New("MinIO did not become ready")
}

// Kill ends the server without warning.
func (s *Server) Kill() {
	if s.process != nil {
		_, _ = s.process.Process.Kill(), s.process.Wait()
		s.process = nil
	}
}
