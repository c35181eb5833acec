package pins

import (
	"fmt"
	"go/constant"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/racedesk/racedesk/internal/test/testenv"
	"github.com/racedesk/racedesk/triage"
)

// exported returns the exported names of packages, which are given as folders.
func exported(t *testing.T, folders ...string) (objects []types.Object) {
	t.Helper()
	testenv.SkipIfShort(t, "compiles packages")
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: testenv.Root()}, folders...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("cannot load %s: %v", folders, err)
	}
	for _, pkg := range loaded {
		for _, name := range pkg.Types.Scope().Names() {
			if object := pkg.Types.Scope().Lookup(name); object.Exported() {
				objects = append(objects, object)
			}
		}
	}
	return objects
}

// spelt writes a type as a caller depends on it, which is without the names of parameters.
func spelt(t types.Type) string {
	signature, isFunc := t.(*types.Signature)
	if !isFunc {
		return strings.ReplaceAll(types.TypeString(t, (*types.Package).Name), "parsers.", "")
	}
	list := func(tuple *types.Tuple) string {
		var all []string
		for variable := range tuple.Variables() {
			all = append(all, spelt(variable.Type()))
		}
		return strings.Join(all, ", ")
	}
	variadic := map[bool]string{true: "..."}[signature.Variadic()]
	return fmt.Sprintf("func(%s%s) (%s)", list(signature.Params()), variadic, list(signature.Results()))
}

func typeEntries(name string, t types.Type) (entries []string) {
	if fields, isStruct := t.Underlying().(*types.Struct); isStruct {
		entries = append(entries, "type "+name+" struct")
		for field := range fields.Fields() {
			if field.Exported() {
				entries = append(entries, fmt.Sprintf("field %s.%s %s", name, field.Name(), spelt(field.Type())))
			}
		}
	} else {
		entries = append(entries, "type "+name+" "+spelt(t.Underlying()))
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if object := method.Obj(); object.Exported() {
			receiver := object.(*types.Func).Signature().Recv().Type()
			entries = append(entries, fmt.Sprintf("method (%s).%s %s", spelt(receiver), object.Name(), spelt(object.Type())))
		}
	}
	return entries
}

func TestPinnedParsersAPI(t *testing.T) {
	var entries []string
	for _, object := range exported(t, "./parsers") {
		switch object := object.(type) {
		case *types.TypeName:
			entries = append(entries, typeEntries(object.Name(), object.Type())...)
		case *types.Const:
			entries = append(entries, fmt.Sprintf("const %s %s = %s", object.Name(), spelt(object.Type()), object.Val().ExactString()))
		case *types.Func:
			entries = append(entries, "func "+object.Name()+strings.TrimPrefix(spelt(object.Type()), "func"))
		default:
			entries = append(entries, "var "+object.Name()+" "+spelt(object.Type()))
		}
	}
	Check(t, "parsers.txt", entries)
}

// wordTypes are the types whose constants reach users as the values of JSON fields. Those of parsers are pinned with it.
var wordTypes = map[string]string{
	"triage.Result": "result", "triage.Code": "reason", "triage.Novelty": "baseline", "triage.Trust": "trust", "triage.Ending": "ending",
	"triage.ExclusionKind": "exclusion", "triage.Exploration": "exploration", "triage.Control": "proof-control",
	"triage.ClusterState": "cluster-state", "triage.Action": "cluster-action", "triage.InboxView": "view", "triage.SplitBy": "split-by",
	"suppressions.State": "rule-state", "suppressions.Action": "rule-action", "suppressions.Target": "rule-target",
	"suppressions.NeedKind": "rule-need", "suppressions.ConditionKind": "removal-condition", "api.Outcome": "import-outcome",
	"store.NotificationEvent": "webhook-event", "views.IssueState": "issue-state",
}

var proofRefusal = regexp.MustCompile(`\.refuse\("([a-z-]+)"`)

func TestPinnedWords(t *testing.T) {
	var entries []string
	for _, object := range exported(t, "./triage", "./suppressions", "./views", "./internal/api", "./internal/store") {
		value, isConst := object.(*types.Const)
		name := wordTypes[spelt(object.Type())]
		if !isConst || name == "" {
			continue
		}
		entry := name + " " + value.Val().ExactString()
		if name == "reason" {
			entry += " makes a run " + string(triage.ResultOf([]triage.Reason{{Code: triage.Code(constant.StringVal(value.Val()))}}))
		}
		entries = append(entries, entry)
	}
	sources, _ := filepath.Glob(filepath.Join(testenv.Root(), "triage", "*.go"))
	for _, path := range sources {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range proofRefusal.FindAllSubmatch(text, -1) {
			entries = append(entries, fmt.Sprintf("proof-refusal %q", match[1]))
		}
	}
	Check(t, "words.txt", entries)
}
