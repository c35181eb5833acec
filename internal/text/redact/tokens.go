package redact

import (
	"bytes"
	"strings"
)

// tokenShape is a kind of token that is known by how it starts.
type tokenShape struct {
	prefix string
	body   *byteSet
	// least is the shortest body. It keeps identifiers with the same prefix from matching.
	least int
}

var (
	upperBytes   = setOf("ABCDEFGHIJKLMNOPQRSTUVWXYZ" + digits)
	webhookBytes = setOf(alphanumeric + "/_-")
)

var tokenShapes = []tokenShape{
	// GitHub's installation tokens may hold a JWT.
	{"ghp_", &dottedBytes, 20}, {"gho_", &dottedBytes, 20}, {"ghu_", &dottedBytes, 20},
	{"ghs_", &dottedBytes, 20}, {"ghr_", &dottedBytes, 20}, {"github_pat_", &nameBytes, 20},
	{"glpat-", &dottedBytes, 20}, {"glrt-", &dottedBytes, 20}, {"glcbt-", &dottedBytes, 20},
	{"gldt-", &dottedBytes, 20}, {"glptt-", &dottedBytes, 20},
	{"bkua_", &alphanumericBytes, 30}, {"bkct_", &dottedBytes, 30},
	{"AKIA", &upperBytes, 16}, {"ASIA", &upperBytes, 16},
	{"AIza", &nameBytes, 30}, {"ya29.", &dottedBytes, 20}, {"GOCSPX-", &nameBytes, 20},
	{"xoxb-", &nameBytes, 10}, {"xoxp-", &nameBytes, 10}, {"xoxa-", &nameBytes, 10},
	{"xoxs-", &nameBytes, 10}, {"xoxr-", &nameBytes, 10}, {"xapp-", &nameBytes, 20},
	{"hooks.slack.com/", &webhookBytes, 30},
	{"sk_live_", &alphanumericBytes, 16}, {"sk_test_", &alphanumericBytes, 16},
	{"rk_live_", &alphanumericBytes, 16}, {"whsec_", &alphanumericBytes, 24},
	{"sk-ant-", &nameBytes, 20}, {"sk-proj-", &nameBytes, 20}, {"sk-", &alphanumericBytes, 32},
	{"npm_", &alphanumericBytes, 30}, {"pypi-AgE", &nameBytes, 30}, {"hf_", &alphanumericBytes, 30},
	{"dckr_pat_", &nameBytes, 20}, {"dop_v1_", &alphanumericBytes, 40}, {"hvs.", &nameBytes, 40},
	{"SG.", &dottedBytes, 60}, {"AGE-SECRET-KEY-", &upperBytes, 40},
	// racedesk's own: the admin's token, a project's, a sign-in link's code and a session.
	{"rda_", &alphanumericBytes, 40}, {"rdp_", &alphanumericBytes, 40}, {"rdl_", &alphanumericBytes, 40}, {"rds_", &alphanumericBytes, 40},
	{jwtPrefix, &dottedBytes, 20},
}

// jwtPrefix is `{"` in base64.
const jwtPrefix = "eyJ"

var shapesByFirstByte = func() (shapes [256][]tokenShape) {
	for _, shape := range tokenShapes {
		shapes[shape.prefix[0]] = append(shapes[shape.prefix[0]], shape)
	}
	return shapes
}()

func prefixedToken(text []byte, start int) span {
	for _, shape := range shapesByFirstByte[text[start]] {
		if at(text, start+2) != shape.prefix[2] || !hasPrefix(text[start:], shape.prefix) || !startsWord(text, start) {
			continue
		}
		body := start + len(shape.prefix)
		end := body + len(bytes.TrimRight(text[body:skip(text, body, shape.body)], "."))
		if end-body >= shape.least && !isFileAndLine(text, start, end) {
			return span{start, end, Token}
		}
	}
	return span{}
}

var bearerBytes = setOf(alphanumeric + "-._~+/=")

func bearerToken(text []byte, i int) span {
	if !hasPrefix(text[i:], "Bearer ") {
		return span{}
	}
	start := i + len("Bearer ")
	end := skip(text, start, &bearerBytes)
	if !looksRandom(text[start:end]) {
		return span{}
	}
	return span{start, end, Token}
}

// looksRandom tells a token from the next word of a sentence.
func looksRandom(value []byte) bool {
	return len(value) >= 20 || len(value) >= 8 && bytes.ContainsAny(value, digits)
}

// keyBlock follows a PEM private key from line to line, whatever prefix those lines have.
type keyBlock struct {
	// patience counts down the lines without key material, so that a key that was cut off ends.
	patience int
	// column is where the last full line of the key started, plus one, and lead is the byte before it.
	column int
	lead   byte
	// prefix is what stood before the key on its first line. A hash in it is on the later lines too, and is no part of the key.
	prefix string
}

const (
	keyPatience = 100
	fullKeyLine = 40
)

func (k *keyBlock) find(spans []span, text []byte, endsLine bool) []span {
	for start := 0; ; {
		inline := false
		if k.patience == 0 {
			body := keyBodyStart(text[start:])
			if body < 0 {
				return spans
			}
			start, inline = start+body, true
			prefix, _, _ := bytes.Cut(text[:min(start, lookBehind)], []byte("-----BEGIN "))
			*k = keyBlock{patience: keyPatience, prefix: string(prefix)}
		}
		body, _, closed := bytes.Cut(text[start:], []byte("-----END "))
		from := len(spans)
		spans = k.findMaterial(spans, body, inline, endsLine || closed)
		shift(spans[from:], start)
		if !closed {
			return spans
		}
		k.patience, start = 0, start+len(body)
	}
}

func keyBodyStart(text []byte) int {
	if bytes.IndexByte(text, 'Y') < 0 {
		return -1 // Far quicker than a search for dashes, which logs are full of.
	}
	for start := 0; ; {
		i := bytes.Index(text[start:], []byte("-----BEGIN "))
		if i < 0 {
			return -1
		}
		start += i + len("-----BEGIN ")
		label, _, closed := bytes.Cut(text[start:min(len(text), start+lookBehind)], []byte("-----"))
		if closed && bytes.Contains(label, []byte("PRIVATE KEY")) {
			return start + len(label) + len("-----")
		}
	}
}

// findMaterial takes the runs of base64 that can be key material. Other output may cut into a key.
func (k *keyBlock) findMaterial(spans []span, text []byte, inline, endsLine bool) []span {
	from := len(spans)
	for start := 0; start < len(text); start++ {
		if at(text, start-1) == '\\' {
			continue
		}
		end := skip(text, start, &base64Bytes)
		size, next := end-start, at(text, end)
		full := size >= fullKeyLine && next != '.' && next != '_' && next != '-' && !hasPrefix(text[start:], "Test") &&
			(inline || !strings.Contains(k.prefix, string(text[start:end])))
		// After a key that was cut off, the end of a frame or of a test's result may fall in the key's column.
		alike := at(text, start-1) == k.lead && !hasPrefix(text[start:], "+0x")
		last := size > 0 && size%4 == 0 && end == len(text) && endsLine && k.column > 0 &&
			(start+1 == k.column && alike && string(text[start:end]) != "PASS" && string(text[start:end]) != "FAIL" ||
				text[end-1] == '=' && text[start] != '=')
		if full {
			k.column, k.lead = start+1, at(text, start-1)
		}
		if full || last || inline && size >= 4 && (next == 0 || next == ' ' || next == '\\') && (k.column > 0 || size >= 16) {
			spans = append(spans, span{start, end, PrivateKey})
		}
		start = end
	}
	if len(spans) > from {
		k.patience = keyPatience
	} else if endsLine {
		k.patience--
	}
	return spans
}
