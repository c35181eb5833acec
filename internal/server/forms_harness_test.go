package server

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/html"
)

// pageForm is a form that posts, with what a browser would send if nothing were changed.
type pageForm struct {
	action string
	values url.Values
	// texts name the fields in which one types.
	texts []string
}

func attributeOf(node *html.Node, name string) (value string, found bool) {
	for _, a := range node.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

// readPage returns a page's forms that post, and its links.
func (a *apiServer) readPage(body string) (forms []pageForm, links []string) {
	document, err := html.Parse(strings.NewReader(body))
	a.check(err)
	for node := range document.Descendants() {
		if link, found := attributeOf(node, "href"); found && node.Data == "a" {
			links = append(links, link)
		}
		if method, _ := attributeOf(node, "method"); method == "post" {
			form := pageForm{values: url.Values{}}
			form.action, _ = attributeOf(node, "action")
			form.action, _, _ = strings.Cut(form.action, "#")
			for control := range node.Descendants() {
				form.add(control)
			}
			forms = append(forms, form)
		}
	}
	return forms, links
}

func (f *pageForm) add(control *html.Node) {
	name, _ := attributeOf(control, "name")
	kind, _ := attributeOf(control, "type")
	value, hasValue := attributeOf(control, "value")
	if !hasValue && control.FirstChild != nil {
		value = control.FirstChild.Data
	}
	_, checked := attributeOf(control, "checked")
	_, selected := attributeOf(control, "selected")
	switch {
	case control.Data == "option" && (selected || control.PrevSibling == nil):
		name, _ = attributeOf(control.Parent, "name")
		f.values.Set(name, value)
	case name == "" || control.Data != "input" && control.Data != "textarea" || kind == "file":
	case kind == "checkbox" || kind == "radio":
		if checked {
			f.values.Add(name, cmp.Or(value, "on"))
		}
	default:
		if f.values.Add(name, value); kind != "hidden" {
			f.texts = append(f.texts, name)
		}
	}
}

// with returns the form with fields, given as a query, filled in.
func (f pageForm) with(fields string) pageForm {
	typed, _ := url.ParseQuery(fields) // A mistake shows in the answer.
	f.values = maps.Clone(f.values)
	maps.Copy(f.values, typed)
	return f
}

// reader is a browser that is signed in and runs no scripts.
type reader struct {
	*apiServer
	cookie string
}

func (a *apiServer) adminReader() reader {
	path, err := a.SignInPath()
	a.check(err)
	return reader{a, cookieOf(a.call("", "GET "+path, ""))}
}

func (r reader) get(address string) apiAnswer {
	r.t.Helper()
	address, _, _ = strings.Cut(address, "#")
	return r.call("", "GET "+address, "", "Cookie", r.cookie)
}

// form loads a page, and returns its first form whose action starts as given and that sends the fields, given as a query.
func (r reader) form(page, action, fields string) pageForm {
	r.t.Helper()
	return r.formIn(r.get(page), action, fields)
}

func (r reader) formIn(page apiAnswer, action, fields string) pageForm {
	r.t.Helper()
	forms, _ := r.readPage(page.body)
	for _, form := range forms {
		if strings.HasPrefix(form.action, action) && form.with(fields).values.Encode() == form.values.Encode() {
			return form
		}
	}
	r.t.Fatalf("no form for %s sends %q in: %d %s", action, fields, page.status, page.body)
	return pageForm{}
}

func (r reader) post(form pageForm) apiAnswer {
	r.t.Helper()
	return r.call("", "POST "+form.action, form.values.Encode(),
		"Cookie", r.cookie, "Sec-Fetch-Site", "same-origin", "Content-Type", "application/x-www-form-urlencoded")
}

// submit posts a form, and returns the page that the browser ends on.
func (r reader) submit(form pageForm) apiAnswer {
	r.t.Helper()
	answer := r.post(form)
	if answer.status == http.StatusSeeOther {
		return r.get(answer.header.Get("Location"))
	}
	return answer
}

// shows fails unless the answer has the status and each text. A text that starts with "!" must not be there.
func (r reader) shows(answer apiAnswer, status int, texts ...string) {
	r.t.Helper()
	_, content, _ := strings.Cut(html.UnescapeString(answer.body), "<main")
	if answer.status != status {
		r.t.Errorf("status %d, want %d: %.2000s", answer.status, status, content)
	}
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(content, text) == absent {
			r.t.Errorf("has %q: %t, want %t: %.4000s", text, absent, !absent, content)
		}
	}
}
