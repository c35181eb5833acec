package views

import (
	"slices"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
	"github.com/racedesk/racedesk/triage"
)

// shownFrame is a frame as a page words it.
type shownFrame struct {
	name, fullName, place string
	library               bool
	// site marks the frame that the reader should look at first.
	site   bool
	source []sourceLine
}

// frameGroup is one frame shown in the open, or a run of library frames folded together.
type frameGroup []shownFrame

// groupFrames folds each run of library frames. A stack with nothing else stays open. With
// markSite, the innermost frame that is not a library's is the site, or else that of a dependency.
func groupFrames(stack []parsers.Frame, checkout triage.Checkout, markSite bool) []frameGroup {
	shown := make([]shownFrame, len(stack))
	for i, frame := range stack {
		shown[i] = showFrame(frame, checkout)
	}
	site := slices.IndexFunc(shown, func(f shownFrame) bool { return !f.library })
	folds := site >= 0
	if !folds {
		site = slices.IndexFunc(stack, func(f parsers.Frame) bool { return !frames.IsRuntime(f) })
	}
	if markSite && site >= 0 {
		shown[site].site = true
	}
	var groups []frameGroup
	for i, frame := range shown {
		if folds && i > 0 && frame.library && shown[i-1].library {
			groups[len(groups)-1] = append(groups[len(groups)-1], frame)
			continue
		}
		groups = append(groups, frameGroup{frame})
	}
	return groups
}

func showFrame(frame parsers.Frame, checkout triage.Checkout) shownFrame {
	shown := shownFrame{
		fullName: visible(frame.Function),
		place:    visible(checkout.Place(frame)),
		library:  frames.IsRuntime(frame) || frames.IsDependency(frame),
	}
	switch {
	case frame.Function != "":
		shown.name = visible(frames.ShortName(frame))
	case frame.File == "":
		shown.name = "(no symbol)"
	}
	return shown
}

// withSource puts the sample's excerpt under the innermost frame of a stack that it has one for.
func withSource(groups []frameGroup, stack []parsers.Frame, sample triage.Sample) []frameGroup {
	at := 0
	for _, group := range groups {
		if excerpt, ok := sample.Source.At(sample.Checkout, stack[at]); ok {
			group[0].source = highlight(excerpt)
			break
		}
		at += len(group)
	}
	return groups
}

// foldedTail shortens a supporting stack that has only library frames, such as a test runner's, to its first.
func foldedTail(groups []frameGroup) []frameGroup {
	all := slices.Concat(groups...)
	if len(all) < 3 || slices.ContainsFunc(all, func(f shownFrame) bool { return !f.library }) {
		return groups
	}
	return []frameGroup{all[:1], all[1:]}
}
