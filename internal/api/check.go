package api

// CheckReport is what a check of a data folder found.
type CheckReport struct {
	Consistent bool     `json:"consistent"`
	Problems   []string `json:"problems"`
	// MoreProblems is true if there are others than those named.
	MoreProblems bool `json:"more_problems"`
	Runs         int  `json:"runs"`
	Clusters     int  `json:"clusters"`
	Logs         int  `json:"logs"`
	// UnusedLogs are files that nothing refers to, as a crash leaves them. They are no problem.
	UnusedLogs int `json:"unused_logs"`
}
