package suppressions

import (
	"strings"
	"testing"
)

func TestDatesAsPeopleTypeThem(t *testing.T) {
	for _, text := range []string{
		"2027-01-30", "2027/1/30", "2027.01.30", "20270130", "30 Jan 2027", "30-JAN-2027", "30th of January, 2027", "January 30, 2027",
		"Jan. 30th 2027", "30/01/2027", "1/30/2027", "30.01.2027", "Sat, 30 Jan 2027", "2027年1月30日", `"2027-01-30"`, "“30\u00a0Jan 2027”",
		"2027-01-30.", "2027-01-30 # was 2026-12-01", "'2027-01-30' (after 2.0)", "30 Jan 2027 – after the release", "2027-01-30, at the latest",
		"2027-01-30 00:00", "2027-01-30 00:00:00 UTC", "1/30/2027 12:00 AM", "2027-01-30T01:00:00+01:00",
		"2027-01-30: after release", "2027-01-30 [after release]", "2027-01-30,", "30Jan2027", "2027Jan30", "Jan30 2027", "the 30th of January 2027",
		"Sat Jan 30 00:00:00 UTC 2027", "Sat Jan 30 12:00:00 AM UTC 2027", "Sat 30 Jan 00:00:00 GMT 2027", "Sat Jan 30 04:00:00 +04 2027",
		"Sat Jan 30 01:00:00 2027 +0100", "Sat Jan 30 09:30:00 CET 2027", "2027-01-30 10:00 PST",
	} {
		if got, err := ParseTime(text); err != nil || FormatTime(got) != "2027-01-30" {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
		for _, prefix := range []string{"", "date ", "after "} {
			if got := ParseCondition(prefix + text); got != (Condition{Kind: OnDate, Date: "2027-01-30"}) {
				t.Errorf("%s%s: got %+v", prefix, text, got)
			}
		}
	}
	for text, want := range map[string]string{
		"02/02/2027": "2027-02-02", "3 Sept 2027 after the release": "2027-09-03",
		"2027-01-30 see #12": "2027-01-30", "2027-01-30 ticket 4711": "2027-01-30", "2027-01-30 with go 1.28.1": "2027-01-30",
		"2027-01-30 10:00 see #12": "2027-01-30T10:00:00Z", "Wed Feb  3 08:15:00 UTC 2027": "2027-02-03T08:15:00Z",
	} {
		if got, err := ParseTime(text); err != nil || FormatTime(got) != want {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
}

func TestUnclearDatesAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"01/02/2027": "is ambiguous: write 2027-02-01 or 2027-01-02", "1.2.2027": "is ambiguous", "Mon 30 Jan 2027": "is ambiguous: 2027-01-30 is a Saturday",
		"30/01/27": "is not a date", "2027-02-30": "is not a date", "Jan 2027": "is not a date", "2027-01-30 10:00 UTC+2": "is not a date",
		"2027-01-30 or 2027-03-01": "is ambiguous", "2027-01-30 - 2027-03-01": "is ambiguous", "2027-01-301": "is not a date",
		"2027-01-30, or 1 March": "is ambiguous", "2027-01-30/31": "is not a date", "next Friday": "is not a date", "the last working day of January 2027": "is not a date",
	} {
		for _, key := range []string{"expires: ", "remove-when: date "} {
			file := read(t, "# "+key+text+"\nrace:drain_pump")
			if got := strings.Join(file.Warnings, ""); !strings.Contains(got, `"`+text+`" `+want) {
				t.Errorf("%s%s: %q", key, text, got)
			}
		}
	}
	for _, text := range []string{"manual: date parsing is rewritten", "after 1.22.10", "2027-01-30 release is out", "on call agrees"} {
		if got := ParseCondition(text); got.Kind != Manual {
			t.Errorf("%s: got %+v", text, got)
		}
	}
	if _, problem := read(t, "race:drain_pump").Rules[0].Standing(Terms{Now: now}); problem != "it has no owner, no reason, no remove-when, no expires" {
		t.Error(problem)
	}
}
