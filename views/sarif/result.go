package sarif

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"

	"github.com/racedesk/racedesk/internal/text/printable"
	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/suppressions"
	"github.com/racedesk/racedesk/triage"
)

// These keep a result below the 100 locations and 1,000 steps that GitHub keeps.
const (
	maxAccesses = 8
	maxFrames   = 50
	maxText     = 1000
)

var baselineStates = map[triage.Novelty]string{triage.NewInChange: "new", triage.PreExisting: "unchanged"}

func (f Finding) result() *sarif.Result {
	conflict := f.Conflict
	message := strings.TrimSpace(triage.NamedTitle(conflict) + ". " + triage.AccountOf(conflict).String())
	out := sarif.NewResult().WithRuleID(string(conflict.Kind)).WithLevel("error").WithMessage(plain(message))
	out.Stacks = append(out.Stacks, f.stacks()...)
	if f.Count > 0 {
		out.WithOccurrenceCount(f.Count)
	}
	if state, known := baselineStates[f.Baseline]; known {
		out.WithBaselineState(state)
	}
	if f.Fingerprint != "" {
		// GitHub's upload action adds primaryLocationLineHash, and warns of any value but its own.
		out.PartialFingerprints = map[string]string{"racedeskFingerprint/v1": f.Fingerprint}
	}
	sites := f.Checkout.Sites(conflict)
	sites = sites[:min(len(sites), maxAccesses)]
	for i, site := range sites {
		label := plain(strings.TrimSuffix(f.accessName(site.Access)+" at "+f.Checkout.Place(site.Frame), " at "))
		// Code scanning refuses the whole file for one related location that is in no file.
		if site.Frame.File == "" {
			*out.Message.Text += " " + *label.Text + "."
			continue
		}
		out.AddRelatedLocation(f.place(site.Frame).WithID(i + 1).WithMessage(label))
		*out.Message.Text += fmt.Sprintf(" [%s](%d).", *label.Text, i+1)
	}
	out.AddLocation(f.primary(sites))
	if f.Excused() {
		rule := f.Suppression.Rule
		out.WithLevel("note").AddSuppression(sarif.NewSuppression().WithKind("external").WithStatus("accepted").WithJustification(fmt.Sprintf(
			"%s (owner: %s; remove when: %s; expires: %s)", rule.Reason, rule.Owner, rule.Removal, suppressions.FormatTime(rule.ExpiresAt))))
	}
	return out
}

// primary does not depend on which side the detector printed first, or an alert would move from run to run.
func (f Finding) primary(sites []triage.Site) *sarif.Location {
	sites = slices.DeleteFunc(slices.Clone(sites), func(site triage.Site) bool { return site.Frame.File == "" })
	if len(sites) == 0 {
		return location(f.LogName, f.Conflict.Lines.Start)
	}
	outside := map[string]int{"": 1}
	return f.place(slices.MinFunc(sites, func(a, b triage.Site) int {
		return cmp.Or(outside[a.Path]-outside[b.Path], strings.Compare(a.Frame.File, b.Frame.File), a.Frame.Line-b.Frame.Line)
	}).Frame)
}

func (f Finding) stacks() []*sarif.Stack {
	var stacks []*sarif.Stack
	add := func(heading string, calls []parsers.Frame) {
		next := sarif.NewStack().WithMessage(plain(heading))
		for _, frame := range calls[:min(len(calls), maxFrames)] {
			call := sarif.NewStackFrame().WithLocation(f.place(frame).WithMessage(plain(cmp.Or(frame.Function, f.Checkout.Place(frame), "unknown"))))
			if frame.Module != "" {
				call.WithModule(frame.Module)
			}
			next.AddFrame(call)
		}
		// The schema takes no stack twice.
		same := func(s *sarif.Stack) bool { return *s.Message.Text == *next.Message.Text && reflect.DeepEqual(s, next) }
		if len(calls) > 0 && !slices.ContainsFunc(stacks, same) {
			stacks = append(stacks, next)
		}
	}
	accesses := f.Conflict.Accesses[:min(len(f.Conflict.Accesses), maxAccesses)]
	for _, access := range accesses {
		add(f.accessName(access), access.Stack)
	}
	for _, access := range accesses {
		add("Creation of "+f.Conflict.Detector.Info().ThreadNoun+" "+access.Thread, access.Creation)
	}
	if memory := f.Conflict.Location; memory != nil {
		add("Creation of the shared memory", memory.Stack)
	}
	return stacks
}

func (f Finding) accessName(access parsers.Access) string {
	name := cmp.Or(string(access.Op), "access")
	if access.Thread != "" {
		name += " by " + f.Conflict.Detector.Info().ThreadNoun + " " + access.Thread
	}
	return strings.ToUpper(name[:1]) + name[1:]
}

func (f Finding) place(frame parsers.Frame) *sarif.Location {
	if frame.File == "" {
		return sarif.NewLocation()
	}
	return location(cmp.Or(f.Checkout.RepositoryPath(frame), frame.File), frame.Line)
}

// location gives a relative path as a relative URI, and any other as a file URI.
func location(file string, line int) *sarif.Location {
	address := url.URL{Path: path.Clean(frames.ToSlash(file))}
	if drive := strings.Index(address.Path, ":/") == 1; drive || path.IsAbs(address.Path) {
		address = url.URL{Scheme: "file", Path: path.Join("/", address.Path)}
	}
	place := sarif.NewPhysicalLocation().WithArtifactLocation(sarif.NewArtifactLocation().WithURI(address.String()))
	if line > 0 {
		place.WithRegion(sarif.NewRegion().WithStartLine(line))
	}
	return sarif.NewLocation().WithPhysicalLocation(place)
}

// textEscapes keeps a log's text from being read as a link or a placeholder.
var textEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func plain(text string) *sarif.Message {
	return sarif.NewMessage().WithText(textEscapes.Replace(printable.Truncate(text, maxText)))
}
