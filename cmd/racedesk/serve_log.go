package main

import (
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/racedesk/racedesk/internal/text/redact"
)

// newServerLog redacts messages and errors, because they can quote what another server answered.
// All other values are chosen by the code that logs them.
func newServerLog(out io.Writer, format string, secrets []string) (*slog.Logger, error) {
	redactor, err := redact.New(nil, secrets)
	if err != nil {
		return nil, err
	}
	options := &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		switch {
		case attr.Key == slog.MessageKey, attr.Key == "error":
			attr.Value = slog.StringValue(redactor.String(attr.Value.String()))
		case attr.Value.Kind() == slog.KindTime:
			attr.Value = slog.TimeValue(attr.Value.Time().UTC().Truncate(time.Millisecond))
		}
		return attr
	}}
	switch format {
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	}
	return nil, fmt.Errorf("--log-format must be text or json, and is %q", format)
}
