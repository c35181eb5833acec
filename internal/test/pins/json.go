package pins

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// Shapes lists the JSON fields of Go types, each as its path and its kind, as in "Run.logs[].size integer".
// "optional" follows one that may be left out. The names of Go's types and fields play no part.
type Shapes struct {
	Entries []string
	names   map[reflect.Type]string
}

// NewShapes lists the fields of a type that has a name once, under that name.
func NewShapes(names map[reflect.Type]string) *Shapes {
	s := &Shapes{names: map[reflect.Type]string{
		reflect.TypeFor[parsers.Conflict](): "Conflict", reflect.TypeFor[parsers.Frame](): "Frame",
		reflect.TypeFor[triage.Record](): "Record", reflect.TypeFor[triage.Sighting](): "Sighting",
		reflect.TypeFor[suppressions.Rule](): "Rule", reflect.TypeFor[suppressions.Item](): "AgendaItem",
	}}
	maps.Copy(s.names, names)
	return s
}

// Add lists a type that is found at path.
func (s *Shapes) Add(path string, t reflect.Type) { s.add(path, t, "") }

func (s *Shapes) add(path string, t reflect.Type, note string) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	kind, name := kindOf(t), s.names[t]
	s.Entries = append(s.Entries, path+" "+cmp.Or(name, kind)+note)
	switch kind {
	case "array":
		s.add(path+"[]", t.Elem(), "")
	case "map":
		s.add(path+".*", t.Elem(), "")
	case "object":
		s.addFields(cmp.Or(name, path), t, nil)
	}
}

// addFields leaves out those that an outer struct has taken the names of, as encoding/json does.
func (s *Shapes) addFields(path string, t reflect.Type, taken []string) {
	var embedded []reflect.Type
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			embedded = append(embedded, field.Type)
			continue
		}
		if name = cmp.Or(name, field.Name); !field.IsExported() || name == "-" || slices.Contains(taken, name) {
			continue
		}
		taken = append(slices.Clip(taken), name)
		switch {
		case options == "":
			s.add(path+"."+name, field.Type, "")
		case options == "omitzero" && field.Type.Size() == 0:
			// It is always zero, and so never written.
		case options == "omitzero", options == "omitempty":
			s.add(path+"."+name, field.Type, " optional")
		default:
			s.add(path+"."+name, field.Type, " "+options)
		}
	}
	for _, inner := range embedded {
		s.addFields(path, inner, taken)
	}
}

func kindOf(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return "time"
	case t.Implements(reflect.TypeFor[json.Marshaler]()), kind == reflect.Interface:
		panic(fmt.Sprintf("the JSON of %s cannot be told from its type", t))
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return "string"
	case reflect.Int <= kind && kind <= reflect.Uint64:
		return "integer"
	case kind == reflect.Float32, kind == reflect.Float64:
		return "number"
	case kind == reflect.Slice, kind == reflect.Array:
		return "array"
	case kind == reflect.Struct:
		return "object"
	default:
		return kind.String()
	}
}

// AddDocument lists the fields of real JSON, for output that no one type describes.
func (s *Shapes) AddDocument(path string, text []byte) error {
	var document any
	err := json.Unmarshal(text, &document)
	s.addValue(path, document)
	return err
}

func (s *Shapes) addValue(path string, value any) {
	kind := "null"
	switch value := value.(type) {
	case nil:
	case map[string]any:
		kind = "object"
		for name, field := range value {
			s.addValue(path+"."+name, field)
		}
	case []any:
		kind = "array"
		for _, item := range value {
			s.addValue(path+"[]", item)
		}
	default:
		kind = kindOf(reflect.TypeOf(value))
	}
	s.Entries = append(s.Entries, path+" "+kind)
}
