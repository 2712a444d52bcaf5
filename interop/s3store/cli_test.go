package s3store_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tarnlake/tarn/internal/cli"
	"github.com/tarnlake/tarn/interop/fakes3"
)

// With this variable set, the test binary is the tarn command.
const asCommand = "TARN_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.Main())
	}
	m.Run()
}

// shell runs the command in an empty directory, with a warehouse on its server.
type shell struct {
	*testing.T
	dir string
	env []string
}

func newShell(t *testing.T, server *fakes3.Server) shell {
	return shell{t, t.TempDir(), append(fakes3.Environment(server.URL, fakes3.AccessKey, fakes3.SecretKey), "TARN_WAREHOUSE=s3://lake/w", asCommand+"=1")}
}

func (s shell) with(variables ...string) shell {
	s.env = slices.Concat(s.env, variables)
	return s
}

// run wants an exit code, and a text in stderr.
func (s shell) run(args, input string, code int, text string) (stdout, stderr string) {
	s.Helper()
	var out, said strings.Builder
	cmd := exec.CommandContext(s.Context(), must(os.Executable()), strings.Fields(args)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = s.dir, s.env, strings.NewReader(input), &out, &said
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != code || !strings.Contains(said.String(), text) {
		s.Fatalf("tarn %s: got %v and %q, want exit %d and %q", args, err, &said, code, text)
	}
	return out.String(), said.String()
}

const loadCSV = "load t - --input-format csv"

func TestCommandKeepsAWarehouseInS3(t *testing.T) {
	s := newShell(t, fakes3.Start(t))
	s.run(loadCSV+" --key id", "id,v\n1,a\n2,b\n", 0, "")
	s.run(loadCSV+" -w s3a://lake/w/", "id,v\n2,c\n", 0, "")
	if out, _ := s.run("scan t", "", 0, ""); !slices.Equal(slices.Sorted(strings.Lines(out)), []string{"1,a\n", "2,c\n", "id,v\n"}) {
		t.Errorf("scan printed %q", out)
	}
	if local := must(os.ReadDir(s.dir)); len(local) > 0 {
		t.Errorf("left %v on disk", local)
	}
	if _, said := s.run("scan t -w s3://lake/other", "", 3, ""); strings.Contains(said, "there is no warehouse") {
		t.Errorf("took a prefix for a missing directory: %s", said)
	}
}

func TestCommandExplainsMistakesAboutS3(t *testing.T) {
	s := newShell(t, fakes3.Start(t))
	s.run("scan t -w s3://absent", "", 1, `there is no bucket "absent"`)
	if _, said := s.run("ls -w s3a://key:hush@lake/w", "", 2, ""); strings.Contains(said, "hush") {
		t.Errorf("repeated a secret: %s", said)
	}
	s.run("ls -w s3:/lake/w", "", 2, "s3://bucket/prefix")
	s.with("TARN_S3_PATH_STYLE=maybe").run("ls", "", 2, "want true or false")
	s.with("TARN_S3_PATH_STYLE=true", "AWS_SECRET_ACCESS_KEY=").run("ls", "", 1, "no AWS credentials")
}

func TestCommandRefusesS3WithoutConditions(t *testing.T) {
	server := fakes3.Start(t)
	server.Inject(unconditional)
	newShell(t, server).run(loadCSV, "id\n1\n", 5, "If-None-Match")
	for _, request := range server.Requests() {
		if strings.HasPrefix(request, "Put ") && !strings.HasSuffix(request, ".tmp") {
			t.Errorf("sent %s", request)
		}
	}
}
