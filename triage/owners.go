package triage

import (
	"slices"
	"strings"
	"unicode"

	"github.com/racedesk/racedesk/internal/text/lazyregexp"
	"github.com/racedesk/racedesk/internal/text/refusal"
)

// ownerForm matches what CODEOWNERS takes: @login, @org/team or an email address.
var ownerForm = lazyregexp.New(`^(@[\pL\pN_][\pL\pN_.-]*(/[\pL\pN_.-]+)*|[\pL\pN_.%+'-]+@[\pL\pN-]+(\.[\pL\pN-]+)*)$`)

// ParseOwners reads owners that are separated by spaces or commas, and names each once.
func ParseOwners(texts []string) (owners []string, err error) {
	for part := range strings.SplitSeq(strings.Join(texts, ","), ",") {
		for _, owner := range strings.FieldsFunc(part, unicode.IsSpace) {
			if !ownerForm.MatchString(owner) {
				return nil, refusal.Invalid.Errorf("%.80q is not an owner: write @login, @org/team or an email address, as CODEOWNERS does", strings.TrimSpace(part))
			}
			if owners = WithOwner(owners, owner); len(owner) > maxNameLength || len(owners) > maxListed {
				return nil, refusal.Invalid.Errorf("name at most %d owners, each of at most %d characters", maxListed, maxNameLength)
			}
		}
	}
	return owners, nil
}

// WithOwner adds an owner that is not in the list. Names that differ only in case are one owner.
func WithOwner(owners []string, owner string) []string {
	if hasOwner(owners, owner) {
		return owners
	}
	return append(owners, owner)
}

// SameOwners reports whether two lists name the same owners, in any order and case.
func SameOwners(a, b []string) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(owner string) bool { return !hasOwner(b, owner) })
}

func hasOwner(owners []string, owner string) bool {
	return slices.ContainsFunc(owners, func(other string) bool { return strings.EqualFold(other, owner) })
}
