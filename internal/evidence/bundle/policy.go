package bundle

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/racedesk/racedesk/internal/evidence/policy"
	"github.com/racedesk/racedesk/internal/text/redact"
)

// exactKeys hold what the server acts on, as names, paths and patterns that redaction would disarm.
var exactKeys = []string{"redact", "required_jobs", "max_suppression_days"}

// redactPolicy cleans the comments and the values of the policy that may be kept. It works on the
// YAML tree, because a replacement in the text could break the syntax.
func (b *Bundle) redactPolicy() error {
	if b.Policy == nil {
		return nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(b.PolicyText), &document); err != nil {
		return err
	}
	if len(document.Content) == 0 {
		b.PolicyText = b.redactor.String(b.PolicyText)
	} else if redactNode(&document, b.redactor, false) {
		text, err := yaml.Marshal(&document)
		if err != nil {
			return err
		}
		b.PolicyText = string(text)
	}
	if _, err := policy.Parse([]byte(b.PolicyText)); err != nil {
		b.Policy = nil
		b.skip(*b.contents.policy, "it is no valid policy once it is redacted: "+b.redactor.String(err.Error()))
	}
	return nil
}

// redactNode reports whether it changed anything. An exact node loses only what its comments hold.
func redactNode(node *yaml.Node, redactor *redact.Redactor, exact bool) (changed bool) {
	texts := []*string{&node.HeadComment, &node.LineComment, &node.FootComment}
	if !exact && node.Kind == yaml.ScalarNode && node.ShortTag() == "!!str" {
		texts = append(texts, &node.Value)
	}
	for _, text := range texts {
		if clean := redactor.String(*text); clean != *text {
			*text, changed = clean, true
		}
	}
	for i, child := range node.Content {
		isExact := exact || node.Kind == yaml.MappingNode && (i%2 == 0 || slices.Contains(exactKeys, node.Content[i-1].Value))
		changed = redactNode(child, redactor, isExact) || changed
	}
	return changed
}
