// Package forms does for every form of the dashboard what none should have to do for itself. It works on finished
// pages: Stamp marks their forms, a Ledger lets each submission act once, and Refuse puts one back in its form.
package forms

import (
	"bytes"
	"crypto/rand"
	"net/url"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// StampField is the hidden field that Stamp adds.
const StampField = "_form"

// Stamp adds a field to each form that posts. It is new each time, and says where the form is: on the page at address.
func Stamp(page []byte, address string) []byte {
	stamped := bytes.NewBuffer(make([]byte, 0, len(page)))
	// Only the forms are read, since a log's page is long. Text cannot hold these tags, as it is escaped.
	for {
		start := bytes.Index(page, []byte("<form "))
		length := bytes.Index(page[max(start, 0):], []byte("</form>"))
		if start < 0 || length < 0 {
			return append(stamped.Bytes(), page...)
		}
		stamped.Write(page[:start+length])
		if stamp := stampOf(page[start:start+length], address); stamp != nil {
			stamped.WriteString(`<input type="hidden" name="` + StampField + `" value="` + html.EscapeString(stamp.Encode()) + `">`)
		}
		page = page[start+length:]
	}
}

// stampOf is nil for a form that does not post.
func stampOf(form []byte, address string) url.Values {
	stamp := url.Values{"key": {rand.Text()}, "page": {address}}
	for tokens := html.NewTokenizer(bytes.NewReader(form)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		element := &html.Node{DataAtom: token.DataAtom, Attr: token.Attr}
		switch {
		case token.Type == html.EndTagToken:
		case element.DataAtom == atom.Form && !strings.EqualFold(attribute(element, "method"), "post"):
			return nil
		case element.DataAtom == atom.Form:
			stamp.Set("action", attribute(element, "action"))
		case kindOf(element) == textControl:
			stamp.Add("text", attribute(element, "name"))
		}
	}
	return stamp
}

// Submission is what a stamped form sent.
type Submission struct {
	// Page is the address of the page that has the form. It comes from the request, and is to be checked.
	Page   string
	action string
	// textFields name the fields in which one types.
	textFields []string
	values     url.Values
}

// Read returns nil for values that no stamped form sent.
func Read(values url.Values) *Submission {
	stamp, err := url.ParseQuery(values.Get(StampField))
	if err != nil || !stamp.Has("key") {
		return nil
	}
	return &Submission{Page: stamp.Get("page"), action: stamp.Get("action"), textFields: stamp["text"], values: values}
}

// Typed returns the texts that were typed, in the form's order.
func (s *Submission) Typed() (texts []string) {
	seen := map[string]bool{}
	for _, name := range s.textFields {
		for _, text := range s.values[name] {
			if !seen[name] && strings.TrimSpace(text) != "" {
				texts = append(texts, text)
			}
		}
		seen[name] = true
	}
	return texts
}
