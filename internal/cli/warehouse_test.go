package cli

import (
	"bytes"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/storetest/fakes3"
)

func s3Environment(server *fakes3.Server) []string {
	return append(fakes3.Environment(server.URL, fakes3.AccessKey, fakes3.SecretKey), "TARN_WAREHOUSE=s3://lake/w")
}

func TestScriptsOnS3(t *testing.T) { runScripts(t, "testdata/s3", s3Environment(fakes3.Start(t))...) }

func TestS3WithoutConditionsIsRefused(t *testing.T) {
	server := fakes3.Start(t)
	server.Inject(func(e *fakes3.Exchange) {
		e.Request.Header.Del("If-None-Match")
		e.Serve()
	})
	cmd := command(t, t.TempDir(), "load", "t", "-", "--input-format", "csv")
	cmd.Env, cmd.Stdin = s3Environment(server), strings.NewReader("id\n1\n")
	err := cmd.Run()
	if said := cmd.Stderr.(*bytes.Buffer).String(); cmd.ProcessState.ExitCode() != 5 || !strings.Contains(said, "If-None-Match") {
		t.Errorf("got %v: %s", err, said)
	}
	for _, request := range server.Requests() {
		if strings.HasPrefix(request, "Put ") && !strings.HasSuffix(request, ".tmp") {
			t.Errorf("sent %s", request)
		}
	}
}
