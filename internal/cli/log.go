package cli

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/tarnlake/tarn/internal/cli/output"
)

// logHandler prints the library's records like the command's own warnings, each on one line.
type logHandler struct {
	app   *app
	attrs []slog.Attr
}

func (h logHandler) Enabled(_ context.Context, level slog.Level) bool {
	return h.app.verbose || level >= slog.LevelWarn
}

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return logHandler{h.app, slices.Concat(h.attrs, attrs)}
}

func (h logHandler) WithGroup(string) slog.Handler { return h }

func (h logHandler) Handle(_ context.Context, r slog.Record) error {
	var details []string
	line, cause := r.Message, ""
	for _, attr := range slices.AppendSeq(slices.Clone(h.attrs), r.Attrs) {
		switch value := attr.Value.Resolve(); {
		case attr.Key == "error":
			cause = ": " + value.String()
		case value.Kind() == slog.KindDuration:
			details = append(details, attr.Key+" "+value.Duration().Round(100*time.Microsecond).String())
		default:
			details = append(details, attr.Key+" "+value.String())
		}
	}
	if len(details) > 0 {
		line += " (" + strings.Join(details, ", ") + ")"
	}
	if r.Level >= slog.LevelWarn {
		h.app.warnf("%s%s", line, cause)
	} else {
		h.app.stderr.printf("tarn: %s %s: %s\n", r.Time.Format("15:04:05.000"), strings.ToLower(r.Level.String()), output.Safe(line+cause))
	}
	return nil
}

func (a *app) warnf(format string, args ...any) {
	a.stderr.printf("%s %s\n", a.stderr.screen.Paint(output.Yellow, "tarn: warning:"), output.Safe(fmt.Sprintf(format, args...)))
}
