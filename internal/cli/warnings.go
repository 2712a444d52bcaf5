package cli

import (
	"context"
	"log/slog"
	"slices"
	"strings"
)

// warnings is a slog.Handler that prints the library's warnings like the command's own.
type warnings struct {
	app   *app
	attrs []slog.Attr
}

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{w.app, slices.Concat(w.attrs, attrs)}
}

func (w warnings) WithGroup(string) slog.Handler { return w }

func (w warnings) Handle(_ context.Context, r slog.Record) error {
	var details []string
	line, cause := r.Message, ""
	for _, attr := range slices.AppendSeq(slices.Clone(w.attrs), r.Attrs) {
		if attr.Key == "error" {
			cause = ": " + attr.Value.String()
		} else {
			details = append(details, attr.Key+" "+attr.Value.String())
		}
	}
	if len(details) > 0 {
		line += " (" + strings.Join(details, ", ") + ")"
	}
	w.app.warnf("%s%s", line, cause)
	return nil
}
