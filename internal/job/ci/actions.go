package ci

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/racedesk/racedesk/triage"
)

// event is the part of a webhook's payload that names commits.
type event struct {
	PullRequest *struct {
		Number     int
		Head, Base struct {
			SHA, Ref string
			Repo     *struct {
				FullName string `json:"full_name"`
			}
		}
	} `json:"pull_request"`
	MergeGroup struct {
		BaseSHA string `json:"base_sha"`
	} `json:"merge_group"`
	Before     string
	Commits    []struct{ ID string }
	Repository struct {
		DefaultBranch string `json:"default_branch"`
	}
}

// relayEvents carry the default branch's ref and commit, whatever code the job checks out.
var relayEvents = []string{"pull_request_target", "workflow_run", "issue_comment"}

func detectActions(env Env) Job {
	name := env("GITHUB_EVENT_NAME")
	job := Job{Actions: true, Project: env("GITHUB_REPOSITORY"), NoSecrets: env("GITHUB_ACTOR") == "dependabot[bot]"}
	if job.Project != "" {
		job.RepositoryURL = strings.TrimRight(cmp.Or(env("GITHUB_SERVER_URL"), "https://github.com"), "/") + "/" + job.Project
	}
	if !slices.Contains(relayEvents, name) {
		job.Origin = triage.RefOrigin(env("GITHUB_REF"), env("GITHUB_HEAD_REF"))
		job.Origin.Commit = hash(env("GITHUB_SHA"))
	}
	origin := &job.Origin
	origin.RunID, origin.Attempt, origin.Trust = env("GITHUB_RUN_ID"), number(env("GITHUB_RUN_ATTEMPT")), triage.TrustOf(name, false)
	origin.Job = env("GITHUB_JOB") + matrixLeg(env("RACEDESK_MATRIX"))
	if job.RepositoryURL != "" && origin.RunID != "" {
		job.RunURL = job.RepositoryURL + "/actions/runs/" + origin.RunID
		if origin.Attempt > 1 {
			job.RunURL += "/attempts/" + env("GITHUB_RUN_ATTEMPT")
		}
	}
	if origin.PR > 0 {
		job.merged, job.Base = true, remoteBranch(env("GITHUB_BASE_REF"))
	}
	// A job in a container often lacks the file, and the variables then have to do.
	var payload event
	if text, err := os.ReadFile(env("GITHUB_EVENT_PATH")); err == nil && json.Unmarshal(text, &payload) == nil {
		job.readEvent(name, payload)
	}
	if origin.PR == 0 && job.Base == "" && !slices.Contains(relayEvents, name) {
		pushed := push{branch: origin.Branch, defaultBranch: payload.Repository.DefaultBranch, before: payload.Before}
		// Without its event, a push must not pass for a job that changes nothing.
		pushed.protected = env("GITHUB_REF_PROTECTED") == "true" && (name != "push" || payload.Before != "")
		if len(payload.Commits) > 0 {
			pushed.first = payload.Commits[0].ID
		}
		job.PushBases = pushed.bases()
	}
	return job
}

func (j *Job) readEvent(name string, payload event) {
	j.Base = cmp.Or(hash(payload.MergeGroup.BaseSHA), j.Base)
	pull, origin := payload.PullRequest, &j.Origin
	if pull == nil {
		return
	}
	// The head has no repository once its fork is deleted.
	fork := pull.Head.Repo == nil || !strings.EqualFold(pull.Head.Repo.FullName, j.Project)
	origin.Trust = triage.TrustOf(name, fork)
	// A relay may check the pull request out, and its base's policy then holds.
	if j.Base = cmp.Or(hash(pull.Base.SHA), j.Base); slices.Contains(relayEvents, name) {
		return
	}
	j.NoSecrets = j.NoSecrets || fork
	origin.PR, origin.Branch = cmp.Or(pull.Number, origin.PR), cmp.Or(pull.Head.Ref, origin.Branch)
	if head := hash(pull.Head.SHA); head == origin.Commit {
		j.merged = false
	} else if head != "" {
		origin.Commit, origin.TestedCommit = head, origin.Commit
	}
}

// matrixLeg turns toJSON(matrix) into " (ubuntu, 1.26)", as GitHub names a leg. No variable of GitHub's tells legs apart.
func matrixLeg(matrix string) string {
	decoder := json.NewDecoder(strings.NewReader(matrix))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return ""
	}
	var values []string
	for decoder.More() {
		var raw json.RawMessage
		if _, err := decoder.Token(); err != nil || decoder.Decode(&raw) != nil {
			break
		}
		var value string
		if json.Unmarshal(raw, &value) != nil {
			var compact bytes.Buffer
			_ = json.Compact(&compact, raw)
			value = compact.String()
		}
		values = append(values, value)
	}
	if len(values) == 0 {
		return ""
	}
	return " (" + strings.Join(values, ", ") + ")"
}
