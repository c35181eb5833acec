package evidence

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/triage"
)

// requiredFields are those that every record has, whichever script wrote it.
var requiredFields = []string{
	"run_id", "commit", "toolchain", "detector", "test_target", "workload_profile", "result", "exit_code",
	"race_count", "first_conflict", "artifact_path", "started_at", "duration_ms", "redaction_status",
}

// DecodeRecord reads and validates a record.json, and redacts every string in it.
func DecodeRecord(r io.Reader, redactor *redact.Redactor) (*triage.Record, error) {
	record, err := decodeRecord(r)
	if err != nil {
		// The message may quote a value.
		return nil, &recordError{redactor.String(err.Error()), err}
	}
	return redactRecord(*record, redactor), nil
}

type recordError struct {
	message string
	cause   error
}

func (e *recordError) Error() string { return "the record " + e.message }
func (e *recordError) Unwrap() error { return e.cause }

func decodeRecord(r io.Reader) (*triage.Record, error) {
	fields, err := readFields(r)
	if err != nil {
		return nil, err
	}
	var format int
	if json.Unmarshal(fields["format"], &format) == nil && format > triage.RecordFormat {
		return nil, fmt.Errorf("has format %d, and this racedesk reads formats up to %d: upgrade it", format, triage.RecordFormat)
	}
	missing := slices.DeleteFunc(slices.Clone(requiredFields), func(name string) bool {
		return fields[name] != nil && (string(fields[name]) != "null" || name == "first_conflict")
	})
	if len(missing) > 0 {
		return nil, fmt.Errorf("lacks %s", strings.Join(missing, ", "))
	}
	var record triage.Record
	for name, value := range fields {
		// Another script's own fields may share a name with ours, and mean something else.
		if err := decodeField(&record, name, value); err != nil && (format > 0 || slices.Contains(checkedFields, name)) {
			return nil, err
		}
	}
	return &record, validate(record)
}

// checkedFields must be well formed in another script's record too, since the verdict rests on them.
var checkedFields = append([]string{"format", "log_sha256", "marker", "ending"}, requiredFields...)

func readFields(r io.Reader) (map[string]json.RawMessage, error) {
	text, err := parsers.Decode(r)
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	defer func() { _ = text.Close() }()
	data, err := readBounded(text)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	err = json.Unmarshal(data, &fields)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("is not valid JSON: line %d: %w", 1+strings.Count(string(data[:syntax.Offset]), "\n"), err)
	}
	if err != nil {
		return nil, errors.New("is not a JSON object")
	}
	return fields, nil
}

func decodeField(record *triage.Record, name string, value json.RawMessage) error {
	// Go would take "Result" for "result", and so let it overrule the real field.
	if name != strings.ToLower(name) {
		return nil
	}
	key, err := json.Marshal(name)
	if err != nil {
		return err
	}
	// A field that is read only in part must leave nothing behind.
	extended := *record
	if err = json.Unmarshal(slices.Concat([]byte("{"), key, []byte(":"), usualForm(name, value), []byte("}")), &extended); err == nil {
		*record = extended
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && name != "started_at" {
		return fmt.Errorf("has a JSON %s in %s, which must be %s", wrong.Value, wrong.Field, describeType(wrong.Type))
	}
	return fmt.Errorf("has %.40s in %s, which must be a time with its zone, such as \"2026-12-01T09:00:00Z\"", value, name)
}

// usualForm respells what date(1) and Python print, where the meaning is beyond doubt.
func usualForm(name string, value json.RawMessage) json.RawMessage {
	switch name {
	case "started_at":
		for _, layout := range []string{`"2006-01-02 15:04:05Z07:00"`, `"2006-01-02T15:04:05-0700"`, `"2006-01-02 15:04:05 -0700"`} {
			if started, err := time.Parse(layout, string(value)); err == nil {
				return strconv.AppendQuote(nil, started.Format(time.RFC3339Nano))
			}
		}
	case "duration_ms":
		if duration, err := strconv.ParseFloat(string(value), 64); err == nil {
			return strconv.AppendFloat(nil, duration, 'f', 0, 64)
		}
	}
	return value
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}

func validate(record triage.Record) error {
	// Go reads a zone such as +24:00, and cannot write it.
	_, unwritable := record.StartedAt.MarshalText()
	switch {
	case unwritable != nil:
		return errors.New("has a time in started_at whose zone does not exist")
	case !slices.Contains([]triage.Result{triage.Passed, triage.Failed, triage.Incomplete}, record.Result):
		return fmt.Errorf("has %.40q in result, which must be passed, failed or incomplete", record.Result)
	case record.RaceCount < 0:
		return errors.New("has a negative race_count")
	case record.DurationMS < 0:
		return errors.New("has a negative duration_ms")
	case record.Format < 0:
		return errors.New("has a negative format")
	}
	return nil
}

// identifier matches hashes and fingerprints, which a project's pattern for keys may match too.
var identifier = lazyregexp.New(`^(v\d+-)?[0-9a-fA-F]{7,64}$`)

var identifierFields = []string{"Commit", "BaseCommit", "TestedCommit", "LogSHA256", "Fingerprint", "Fingerprints", "Forced", "Stacks", "Ancestry"}

// redactRecord gives a deep copy. It walks by reflection so that a field added later is covered too.
func redactRecord(record triage.Record, redactor *redact.Redactor) *triage.Record {
	record.Command = redactor.Args(record.Command)
	redactValue(reflect.ValueOf(&record).Elem(), "", redactor)
	return &record
}

func redactValue(v reflect.Value, field string, redactor *redact.Redactor) {
	switch v.Kind() {
	case reflect.String:
		if field != "Result" && (!slices.Contains(identifierFields, field) || !identifier.MatchString(v.String())) {
			v.SetString(redactor.String(v.String()))
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && v.Type() != reflect.TypeFor[time.Time](); i++ {
			redactValue(v.Field(i), v.Type().Field(i).Name, redactor)
		}
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(redactedCopy(v.Elem(), field, redactor).Addr())
		}
	case reflect.Slice:
		if !v.IsNil() {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		for i := range v.Len() {
			redactValue(v.Index(i), field, redactor)
		}
	case reflect.Map:
		if v.Len() > 0 {
			redacted := reflect.MakeMap(v.Type())
			for key, value := range v.Seq2() {
				redacted.SetMapIndex(redactedCopy(key, field, redactor), redactedCopy(value, field, redactor))
			}
			v.Set(redacted)
		}
	}
}

func redactedCopy(v reflect.Value, field string, redactor *redact.Redactor) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	redactValue(copied, field, redactor)
	return copied
}
