package verdicts

import "github.com/racedesk/racedesk/triage"

const FirstRetryWait = firstRetryWait

func (s *Service) RememberSmallRuns() { s.parsed.minText = 0 }

// LimitMemory leaves room for that many times what is remembered now.
func (s *Service) LimitMemory(times float64) { s.parsed.capacity = int(float64(s.parsed.size) * times) }

// Remembers counts as a use of the run.
func (s *Service) Remembers(run triage.Run) bool { return s.parsed.get(run.Logs) != nil }
