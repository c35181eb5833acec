package forms

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

type controlKind int

const (
	// otherElement holds nothing that could be given back: it may be a button, a file or a password.
	otherElement controlKind = iota
	hiddenControl
	// seenControl is hidden, and says what another control held at first. The two are given back together.
	seenControl
	textControl
	tickControl
	menuControl
)

func kindOf(element *html.Node) controlKind {
	switch {
	case attribute(element, "name") == "":
		return otherElement
	case element.DataAtom == atom.Textarea:
		return textControl
	case element.DataAtom == atom.Select:
		return menuControl
	case element.DataAtom != atom.Input:
		return otherElement
	}
	switch attribute(element, "type") {
	case "hidden":
		if strings.HasPrefix(attribute(element, "name"), "seen-") {
			return seenControl
		}
		return hiddenControl
	case "checkbox", "radio":
		return tickControl
	case "file", "password", "submit":
		return otherElement
	}
	return textControl
}

func lookUp(element *html.Node, name string) (value string, found bool) {
	for _, a := range element.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func attribute(element *html.Node, name string) string {
	value, _ := lookUp(element, name)
	return value
}

func setAttribute(element *html.Node, name, value string) {
	setFlag(element, name, false)
	element.Attr = append(element.Attr, html.Attribute{Key: name, Val: value})
}

func setFlag(element *html.Node, name string, on bool) {
	element.Attr = slices.DeleteFunc(element.Attr, func(a html.Attribute) bool { return a.Key == name })
	if on {
		element.Attr = append(element.Attr, html.Attribute{Key: name})
	}
}

// find returns the first element below root that is wanted, or nil.
func find(root *html.Node, wanted func(*html.Node) bool) *html.Node {
	for node := range root.Descendants() {
		if node.Type == html.ElementNode && wanted(node) {
			return node
		}
	}
	return nil
}
