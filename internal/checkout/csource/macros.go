package csource

import (
	"slices"
	"strings"

	"github.com/racedesk/racedesk/parsers/syntax"
)

// takenByMacro names the mutex that the macro at a token locks, if all of its definitions that lock agree.
func (b *body) takenByMacro(at int) (found Lock) {
	for _, f := range b.visible() {
		for _, define := range f.macros[b.Text(at)] {
			for i := define.First + 3; i < define.Last; i++ {
				if !locks.MatchString(f.Text(i)) || f.Text(i+1) != "(" {
					continue
				}
				lock := b.lockInMacro(f, define, i, arguments(b.File, at+1))
				if lock.Name == "" || found.Name != "" && found != lock {
					return Lock{}
				}
				found = lock
			}
		}
	}
	return found
}

// lockInMacro reads the call of a lock function at a token of a definition: it takes a mutex, or a parameter's member.
func (b *body) lockInMacro(f *file, define syntax.Span, call int, given []syntax.Span) Lock {
	operands := arguments(f.File, call+1)
	if isSelector(f.Text(call-1)) || len(operands) != 1 {
		return Lock{}
	}
	var words []string
	for _, token := range f.In(operands[0]) {
		if !slices.Contains([]string{"&", "(", ")"}, token.Text) {
			words = append(words, token.Text)
		}
	}
	if len(words) != 1 && (len(words) != 3 || !isSelector(words[1])) {
		return Lock{}
	}
	var s symbol
	var types []string
	at := slices.IndexFunc(arguments(f.File, define.First+3), func(p syntax.Span) bool { return f.Text(p.First) == words[0] })
	if at >= 0 && at < len(given) {
		if words[0], types = spelled(b.File, given[at]), b.typesOf(given[at], 0); words[0] != "" && words[0][0] == '&' && len(words) == 3 {
			words[0], words[1] = words[0][1:], "."
		}
	} else if at < 0 {
		s = b.global(words[0])
		types = s.types
	}
	if len(words) == 3 {
		owner := b.ownerOf(b.classOf(types, 0), words[2], 0)
		if owner == nil {
			return Lock{}
		}
		s = owner.member(words[2])
	}
	if !slices.ContainsFunc(s.types, isMutex.MatchString) {
		return Lock{}
	}
	return Lock{Name: strings.Join(words, ""), ID: s.Name, Shared: takesShared(f.Text(call))}
}
