package s3store

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlySilenceEndsAConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		defer func() { _ = client.Close() }()
		conn, start := watchedConn{client}, time.Now()
		go func() { _, _ = io.Copy(io.Discard, server) }()
		go func() {
			for range 10 {
				time.Sleep(stallTime / 2)
				_, _ = conn.Write([]byte("slow"))
			}
		}()
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(start) != 6*stallTime {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}
