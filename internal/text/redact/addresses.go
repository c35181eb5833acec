package redact

import (
	"bytes"
	"slices"
)

var authorityBytes = allBut(blanks + "/\"<>\\")

// urlCredentials matches the password, or a token that stands alone, in the authority at text[start].
func urlCredentials(text []byte, start int) span {
	authority := text[start:skip(text, start, &authorityBytes)]
	if query := bytes.IndexByte(authority, '?'); query >= 0 && bytes.IndexByte(authority[query:], '=') >= 0 {
		authority = authority[:query]
	}
	end := bytes.LastIndexByte(authority, '@')
	if end < 0 {
		return span{}
	}
	user, password, hasPassword := bytes.Cut(authority[:end], []byte(":"))
	switch {
	case hasPassword && (len(user) >= 32 || string(password) == "x-oauth-basic"):
		return span{start, start + end, Token}
	case hasPassword && !isHarmless(password):
		return span{start + len(user) + 1, start + end, Password}
	case !hasPassword && len(user) >= 16:
		return span{start, start + end, Token}
	}
	return span{}
}

var (
	localPartBytes = setOf(alphanumeric + "._%+-")
	domainBytes    = setOf(alphanumeric + ".-")
	dsnUserBytes   = allBut(blanks + "\"'=")
)

// aroundAtSign matches an email address, or the password of a MySQL data source name.
func aroundAtSign(text []byte, i int) span {
	if hasPrefix(text[i:], "@tcp(") || hasPrefix(text[i:], "@unix(") {
		_, password, _ := bytes.Cut(text[skipBack(text, i, &dsnUserBytes):i], []byte(":"))
		if isHarmless(password) {
			return span{}
		}
		return span{i - len(password), i, Password}
	}
	if followsURLPassword(text, i) {
		return span{}
	}
	domain := bytes.TrimRight(text[i+1:skip(text, i+1, &domainBytes)], ".-")
	dot := bytes.LastIndexByte(domain, '.')
	if dot < 1 || len(domain)-dot <= 2 || !all(domain[dot+1:], &letterBytes) {
		return span{}
	}
	start, end := afterColour(text, skipBack(text, i, &localPartBytes)), i+1+len(domain)
	if at(text, start-1) == '\\' && at(text, end) != '\\' {
		start++
	}
	isVersion := domain[0] == 'v' && digitBytes[domain[1]] && at(domain, skip(domain, 1, &digitBytes)) == '.'
	isFile := isFileName(domain) && !slices.Contains([]string{".cc", ".rs", ".so", ".mm", ".test"}, string(domain[dot:]))
	isFolder := at(text, start-1) == '/' && at(text, end) == '/'
	if start >= i || isVersion || isFile || isFolder || isFileAndLine(text, start, end) ||
		string(text[start:i]) == "git" || inTestName(text, start) {
		return span{}
	}
	return span{start, end, Email}
}

// followsURLPassword reports whether the at sign at text[i] parts a URL's password from its host.
func followsURLPassword(text []byte, i int) bool {
	start := skipBack(text, i, &authorityBytes)
	userinfo := text[start:i]
	return hasSuffix(text[:start], "://") && bytes.IndexByte(userinfo, ':') >= 0 &&
		(bytes.IndexByte(userinfo, '?') < 0 || urlCredentials(text, start).end == i)
}

// homeParents are what may stand before /home or /Users. Below any other folder, those are a project's own.
var homeParents = []string{"", "/var", "/usr", "/export", "/mnt/c", "/c", "/cygdrive/c", "/System/Volumes/Data", "-I", "-L"}

var (
	pathBytes      = setOf(alphanumeric + "_-./@+~")
	separatorBytes = setOf(`/\`)
	userBytes      = allBut(blanks + "/\\\"'`:;,<>()[]{}|*?&=$%")
)

// homeName matches the user's name after the /home, /Users or \Users at text[i].
func homeName(text []byte, i int) span {
	folder := text[i+1 : skip(text, i+1, &letterBytes)]
	drive := skipBack(text, i, &separatorBytes)
	windows := at(text, drive-1) == ':' && letterBytes[at(text, drive-2)] && startsWord(text, drive-2)
	if string(folder) != "home" && string(folder) != "Users" && (string(folder) != "users" || !windows) {
		return span{}
	}
	start := skip(text, i+1+len(folder), &separatorBytes)
	if start == i+1+len(folder) || !windows && !startsPath(text, i) {
		return span{}
	}
	end := skip(text, start, &userBytes)
	if windows && at(text, end) == ' ' {
		end = spacedNameEnd(text, end)
	}
	if !separatorBytes[at(text, end)] {
		end = start + len(bytes.TrimRight(text[start:end], "."))
		if isFileName(text[start:end]) {
			return span{}
		}
	}
	return span{start, end, HomeName}
}

func startsPath(text []byte, i int) bool {
	parent := text[afterColour(text, skipBack(text, i, &pathBytes)):i]
	return slices.Contains(homeParents, string(parent)) || escapeEndsAt(text, i) ||
		len(bytes.Trim(parent, "/")) == 0 || hasSuffix(parent, "../..")
}

// spacedNameEnd follows a Windows user name over its spaces, if a separator then ends it.
func spacedNameEnd(text []byte, firstSpace int) int {
	end := firstSpace
	for words := 0; words < 3 && at(text, end) == ' ' && userBytes[at(text, end+1)]; words++ {
		if end = skip(text, end+1, &userBytes); separatorBytes[at(text, end)] {
			return end
		}
	}
	return firstSpace
}
