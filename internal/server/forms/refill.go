package forms

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Announce puts a notice, which is HTML, where the browser will scroll to: into the element with the id anchor, or else
// at the top of the page. An element with the attribute data-notices in there takes it instead.
func Announce(page []byte, anchor, notice string) ([]byte, error) {
	return edit(page, func(content *html.Node) {
		place := find(content, func(element *html.Node) bool { return anchor != "" && attribute(element, "id") == anchor })
		if place != nil {
			place = cmp.Or(find(place, func(element *html.Node) bool {
				_, found := lookUp(element, "data-notices")
				return found
			}), place)
		}
		prepend(cmp.Or(place, content), notice)
	})
}

// Refuse fills the submission's form in as it was sent, and puts the notice into it. If the page no longer has the form,
// it puts the notice orphaned at the top. That one also goes into a form that has lost a field in which something was typed.
func (s *Submission) Refuse(page []byte, notice, orphaned string) ([]byte, error) {
	return edit(page, func(content *html.Node) {
		form := s.formIn(content)
		if form == nil {
			prepend(content, orphaned)
			return
		}
		if s.refill(form); !s.fits(form) {
			notice = orphaned
		}
		prepend(form, notice)
	})
}

// edit changes a page's main element.
func edit(page []byte, change func(content *html.Node)) ([]byte, error) {
	document, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		return nil, err
	}
	content := find(document, func(element *html.Node) bool { return element.DataAtom == atom.Main })
	if content == nil {
		return nil, errors.New("the page has no main element")
	}
	change(content)
	var edited bytes.Buffer
	err = html.Render(&edited, document)
	return edited.Bytes(), err
}

func prepend(parent *html.Node, markup string) {
	notice := &html.Node{Type: html.RawNode, Data: markup}
	parent.InsertBefore(notice, parent.FirstChild)
	reveal(notice)
}

// reveal opens the folds that a node lies in.
func reveal(node *html.Node) {
	for ancestor := range node.Ancestors() {
		if ancestor.DataAtom == atom.Details {
			setFlag(ancestor, "open", true)
		}
	}
}

// formIn finds the form that was sent. A form is known by its action and its first hidden field. The others, such as a
// revision, may have changed since, so they only settle a tie.
func (s *Submission) formIn(content *html.Node) (best *html.Node) {
	most := -1
	for form := range content.Descendants() {
		if form.DataAtom == atom.Form && attribute(form, "action") == s.action {
			if likeness := s.likeness(form); likeness > most {
				best, most = form, likeness
			}
		}
	}
	return best
}

// likeness counts the fields of a form that agree with the submission, and is -1 for another form.
func (s *Submission) likeness(form *html.Node) int {
	agreeing, identified := map[string]bool{}, false
	for control := range form.Descendants() {
		name := attribute(control, "name")
		switch kind := kindOf(control); {
		case name == StampField:
		case kind == hiddenControl:
			same := slices.Contains(s.values[name], attribute(control, "value"))
			if !same && !identified {
				return -1
			}
			agreeing[name], identified = same, true
		case kind != otherElement || control.DataAtom == atom.Button:
			agreeing[name] = s.values.Has(name)
		}
	}
	maps.DeleteFunc(agreeing, func(_ string, agrees bool) bool { return !agrees })
	return len(agreeing)
}

// fits reports whether a form has a field for each text that was typed.
func (s *Submission) fits(form *html.Node) bool {
	return !slices.ContainsFunc(s.textFields, func(name string) bool {
		return strings.TrimSpace(strings.Join(s.values[name], "")) != "" && find(form, func(control *html.Node) bool {
			return kindOf(control) == textControl && attribute(control, "name") == name
		}) == nil
	})
}

func (s *Submission) refill(form *html.Node) {
	texts := maps.Clone(s.values)
	for _, control := range slices.Collect(form.Descendants()) {
		name := attribute(control, "name")
		switch kindOf(control) {
		case textControl, seenControl:
			if len(texts[name]) > 0 {
				setText(control, texts[name][0])
				texts[name] = texts[name][1:]
			}
		case tickControl:
			ticked := slices.Contains(s.values[name], cmp.Or(attribute(control, "value"), "on"))
			if setFlag(control, "checked", ticked); ticked {
				reveal(control)
			}
		case menuControl:
			for option := range control.Descendants() {
				if option.DataAtom == atom.Option {
					setFlag(option, "selected", slices.Contains(s.values[name], valueOf(option)))
				}
			}
		}
	}
}

func setText(control *html.Node, text string) {
	if control.DataAtom == atom.Input {
		setAttribute(control, "value", text)
		return
	}
	for control.FirstChild != nil {
		control.RemoveChild(control.FirstChild)
	}
	control.AppendChild(&html.Node{Type: html.TextNode, Data: strings.ReplaceAll(text, "\r\n", "\n")})
}

func valueOf(option *html.Node) string {
	if value, found := lookUp(option, "value"); found || option.FirstChild == nil {
		return value
	}
	return strings.TrimSpace(option.FirstChild.Data)
}
