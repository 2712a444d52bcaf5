//go:build unix

package cli

import (
	"bufio"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tarnlake/tarn"
)

// startServe returns a running server and the line that it printed.
func startServe(t *testing.T, dir string, env []string, flags ...string) (*exec.Cmd, string) {
	cmd := command(t, dir, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	cmd.Env = append(cmd.Env, env...)
	out := must(cmd.StdoutPipe())
	start(t, cmd)
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatalf("%v: %s", cmd.Wait(), cmd.Stderr)
	}
	return cmd, strings.TrimSpace(line)
}

func wantAnswer(t *testing.T, client *http.Client, url, token string, status int, part string) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		t.Error(err)
		return
	}
	defer func() { _ = response.Body.Close() }()
	if body := string(must(io.ReadAll(response.Body))); response.StatusCode != status || !strings.Contains(body, part) {
		t.Errorf("%s: got %d %s, want %d with %s", url, response.StatusCode, body, status, part)
	}
}

func TestServeFollowsCommits(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, dir, "rows.csv", []byte("id\n1\n"))
	run(t, dir, "load", "t", "rows.csv")
	cmd, line := startServe(t, dir, []string{tokenVariable + "=sesame"})
	url := strings.TrimPrefix(line, "Serving an Iceberg REST catalog at ")
	table := url + "/v1/namespaces/default/tables/t"

	wantAnswer(t, http.DefaultClient, url+"/health", "", 200, "ok")
	wantAnswer(t, http.DefaultClient, table, "", 401, "NotAuthorizedException")
	wantAnswer(t, http.DefaultClient, table, "sesame", 200, `"current-snapshot-id":1`)
	run(t, dir, "load", "t", "rows.csv")
	wantAnswer(t, http.DefaultClient, table, "sesame", 200, `"current-snapshot-id":2`)
	wantAnswer(t, http.DefaultClient, table, strings.Repeat("x", 2*maxHeaderBytes), 431, "")

	second := command(t, dir, "serve", "--listen", strings.TrimPrefix(url, "http://"))
	start(t, second)
	wantExit(t, second, 1, "tarn: listen tcp "+strings.TrimPrefix(url, "http://")+": bind: address already in use\nhint: choose another port with --listen\n")

	signalTo(t, cmd, syscall.SIGTERM)
	wantExit(t, cmd, 0, "")
}

func TestServeOverTLS(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	lender := httptest.NewTLSServer(nil) // of a certificate, and a client that trusts it
	lender.Close()
	pair := lender.TLS.Certificates[0]
	writeFile(t, dir, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}))
	writeFile(t, dir, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))}))
	writeFile(t, dir, "token", []byte("from-file\n"))

	cmd, line := startServe(t, dir, []string{tokenVariable + "=overruled"},
		"--tls-cert", "cert.pem", "--tls-key", "key.pem", "--token-file", "token", "--format", "jsonl")
	var served serveResult
	if err := json.Unmarshal([]byte(line), &served); err != nil || !strings.HasPrefix(served.URL, "https://127.0.0.1:") {
		t.Fatalf("printed %s: %v", line, err)
	}
	wantAnswer(t, lender.Client(), served.URL+"/v1/namespaces", "from-file", 200, `"namespaces":[]`)
	wantAnswer(t, lender.Client(), served.URL+"/v1/namespaces", "overruled", 401, "")
	signalTo(t, cmd, syscall.SIGINT)
	wantExit(t, cmd, 0, "tarn: warning: there is no warehouse at warehouse yet; name one with --warehouse\n")
}

// The addresses are only parsed.
func TestOnlyLoopbackGoesWithoutAToken(t *testing.T) {
	for listen, loopback := range map[string]bool{
		"127.0.0.1:8181": true, "127.9.9.9:0": true, "[::1]:0": true,
		":8181": false, "0.0.0.0:0": false, "[::]:0": false, "192.0.2.1:8181": false,
	} {
		f := serveFlags{listen: listen}
		if _, err := f.address(false); (err == nil) != loopback || err != nil && !errors.Is(err, tarn.ErrInvalid) {
			t.Errorf("%s without a token: got %v", listen, err)
		}
		if _, err := f.address(true); err != nil {
			t.Errorf("%s with a token: %v", listen, err)
		}
	}
}

func TestHowARequestUnderWayEnds(t *testing.T) {
	for want, tt := range map[string]struct{ timeout, grace time.Duration }{
		"finished":                  {time.Hour, time.Hour},
		"context canceled":          {time.Hour, 0},
		"context deadline exceeded": {time.Nanosecond, time.Hour},
	} {
		ctx, stop := context.WithCancel(t.Context())
		closing := make(chan struct{})
		server := newServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			stop()
			<-closing
			if want == "finished" && r.Context().Err() == nil {
				_, _ = io.WriteString(w, want)
				return
			}
			<-r.Context().Done()
			_, _ = io.WriteString(w, r.Context().Err().Error())
		}), tt.timeout)
		server.RegisterOnShutdown(func() { close(closing) })
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		ended := make(chan error)
		go func() { ended <- serveUntil(ctx, server, listener, tt.grace) }()
		wantAnswer(t, http.DefaultClient, "http://"+listener.Addr().String(), "", 200, want)
		stop()
		if err := <-ended; err != nil {
			t.Errorf("%s: %v", want, err)
		}
	}
}
