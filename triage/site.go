package triage

import (
	"io/fs"

	"github.com/racedesk/racedesk/parsers"
	"github.com/racedesk/racedesk/parsers/frames"
)

// Site is the line to look at for one side of a conflict.
type Site struct {
	Access parsers.Access
	Frame  parsers.Frame
	// Path is the frame's file in the repository, and empty for a file that is elsewhere.
	Path string
}

// Sites gives a site for each side of a conflict that has a stack, in printed order.
func (c Checkout) Sites(conflict parsers.Conflict) []Site {
	var sites []Site
	for i, stack := range collidingStacks(conflict) {
		if len(stack) == 0 {
			continue
		}
		frame, found := c.OwnFrame(stack)
		if !found {
			if frame, found = frames.Site(stack); !found {
				frame = stack[0]
			}
		}
		site := Site{Frame: frame, Path: c.RepositoryPath(frame)}
		if i < len(conflict.Accesses) {
			site.Access = conflict.Accesses[i]
		}
		sites = append(sites, site)
	}
	return sites
}

// RepositoryPath gives a frame's file relative to the repository root, or "" if it is not known to lie there.
func (c Checkout) RepositoryPath(frame parsers.Frame) string {
	if file, own := c.Own(frame); own && !isAbsolute(file) && fs.ValidPath(file) && file != "." {
		return file
	}
	return ""
}

// AccessLine says how the line of a site, as it was tested, stands to the change.
type AccessLine struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Changed bool   `json:"changed"`
	// Added is true if the base has nothing like it, not even moved or reworded.
	Added bool `json:"added,omitempty"`
	// HeadLine is its number in the run's commit, where a merge of that commit was tested. It is 0 if unknown.
	HeadLine int `json:"head_line,omitempty"`
}
