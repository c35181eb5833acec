package evidence

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/racedesk/racedesk/internal/text/redact"
	"github.com/racedesk/racedesk/triage"
)

// PlanText is the content of a plan's file.
func PlanText(plan triage.Plan) []byte {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(plan)
	return content.Bytes()
}

// RedactPlan gives a copy that is redacted as a record's plans are.
func RedactPlan(plan triage.Plan, redactor *redact.Redactor) triage.Plan {
	redactValue(reflect.ValueOf(&plan).Elem(), "", redactor)
	return plan
}
