package sarif

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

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

func (f Finding) result() result {
	conflict := f.Conflict
	out := result{
		RuleID: string(conflict.Kind), Level: "error", Message: plain(triage.Title(conflict) + "."),
		Stacks: f.stacks(), OccurrenceCount: f.Count, BaselineState: baselineStates[f.Baseline],
	}
	if f.Fingerprint != "" {
		// GitHub reads only the first of these.
		out.PartialFingerprints = map[string]string{"primaryLocationLineHash": f.Fingerprint, "racedeskFingerprint/v1": f.Fingerprint}
	}
	sites := f.Checkout.Sites(conflict)
	sites = sites[:min(len(sites), maxAccesses)]
	for i, site := range sites {
		text := plain(strings.TrimSuffix(accessName(site.Access)+" at "+f.Checkout.Place(site.Frame), " at "))
		out.RelatedLocations = append(out.RelatedLocations, location{ID: i + 1, Physical: f.place(site.Frame), Message: text})
		out.Message.Text += fmt.Sprintf(" [%s](%d).", text.Text, i+1)
	}
	out.Locations = []location{{Physical: f.primary(sites)}}
	if f.Excused() {
		rule := f.Suppression.Rule
		out.Level = "note"
		out.Suppressions = []suppression{{Kind: "external", Status: "accepted", Justification: fmt.Sprintf(
			"%s (owner: %s; remove when: %s; expires: %s)", rule.Reason, rule.Owner, rule.Removal, suppressions.FormatTime(rule.ExpiresAt))}}
	}
	return out
}

// primary does not depend on which side the detector printed first, or an alert would move from run to run.
func (f Finding) primary(sites []triage.Site) physicalLocation {
	sites = slices.DeleteFunc(slices.Clone(sites), func(site triage.Site) bool { return site.Frame.File == "" })
	if len(sites) == 0 {
		return physical(f.LogName, f.Conflict.Lines.Start)
	}
	outside := map[string]int{"": 1}
	return f.place(slices.MinFunc(sites, func(a, b triage.Site) int {
		return cmp.Or(outside[a.Path]-outside[b.Path], strings.Compare(a.Frame.File, b.Frame.File), a.Frame.Line-b.Frame.Line)
	}).Frame)
}

func (f Finding) stacks() []stack {
	var stacks []stack
	add := func(heading string, calls []parsers.Frame) {
		next := stack{Message: plain(heading)}
		for _, frame := range calls[:min(len(calls), maxFrames)] {
			place := location{Physical: f.place(frame), Message: plain(cmp.Or(frame.Function, f.Checkout.Place(frame), "unknown"))}
			next.Frames = append(next.Frames, stackFrame{Location: place, Module: frame.Module})
		}
		// The schema takes no stack twice.
		same := func(s stack) bool { return s.Message == next.Message && slices.Equal(s.Frames, next.Frames) }
		if len(calls) > 0 && !slices.ContainsFunc(stacks, same) {
			stacks = append(stacks, next)
		}
	}
	accesses := f.Conflict.Accesses[:min(len(f.Conflict.Accesses), maxAccesses)]
	for _, access := range accesses {
		add(accessName(access), access.Stack)
	}
	for _, access := range accesses {
		add("Creation of thread "+access.Thread, access.Creation)
	}
	if memory := f.Conflict.Location; memory != nil {
		add("Creation of the shared memory", memory.Stack)
	}
	return stacks
}

func accessName(access parsers.Access) string {
	name := cmp.Or(string(access.Op), "access")
	if access.Thread != "" {
		name += " by thread " + access.Thread
	}
	return strings.ToUpper(name[:1]) + name[1:]
}

func (f Finding) place(frame parsers.Frame) physicalLocation {
	if frame.File == "" {
		return physicalLocation{}
	}
	return physical(cmp.Or(f.Checkout.RepositoryPath(frame), frame.File), frame.Line)
}

// physical gives a relative path as a relative URI, and any other as a file URI.
func physical(file string, line int) (place physicalLocation) {
	address := url.URL{Path: path.Clean(frames.Slashed(file))}
	if drive := strings.Index(address.Path, ":/") == 1; drive || path.IsAbs(address.Path) {
		address = url.URL{Scheme: "file", Path: path.Join("/", address.Path)}
	}
	place.Artifact.URI, place.Region.StartLine = address.String(), max(0, line)
	return place
}

// textEscapes keeps a log's text from being read as a link or a placeholder.
var textEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

func plain(text string) message {
	if len(text) > maxText {
		text = strings.ToValidUTF8(text[:maxText], "") + "…"
	}
	return message{textEscapes.Replace(text)}
}
