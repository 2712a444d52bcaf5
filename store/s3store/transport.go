package s3store

import (
	"context"
	"net"
	"net/http"
	"time"
)

const (
	idleConnections = 128
	stallTime       = time.Minute // of silence on a connection, after which its request is sent again
)

func tune(t *http.Transport) {
	t.MaxIdleConnsPerHost = idleConnections
	dial := t.DialContext
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn}, nil
	}
}

// watchedConn fails once nothing has moved either way for stallTime. The SDK's read timeout
// ignores writes, and so would end every slow upload.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	c.extend()
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	c.extend()
	return c.Conn.Write(p)
}

func (c watchedConn) extend() {
	_ = c.SetDeadline(time.Now().Add(stallTime)) // fails only if closed, which the next call reports
}
