package playbooks

import (
	"fmt"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// uiPage returns the address of a tab of the Spark UI, such as "executors/".
// It is empty when the run has no UI.
func uiPage(run *spark.Run, path string) string {
	if run == nil || run.App.URL == "" {
		return ""
	}
	return run.App.URL + "/" + path
}

func stagePage(run *spark.Run, s *spark.Stage) string {
	return uiPage(run, fmt.Sprintf("stages/stage/?id=%d&attempt=%d", s.ID, s.Attempt))
}

func queryPage(run *spark.Run, q *spark.Query) string {
	if q == nil {
		return uiPage(run, "SQL/")
	}
	return uiPage(run, fmt.Sprintf("SQL/execution/?id=%d", q.ID))
}

// warningAt starts a finding about a stage: where it is, what it cost, and
// links to its pages.
func warningAt(run *spark.Run, s *spark.Stage, title string) diagnose.Finding {
	finding := diagnose.Finding{
		Severity: diagnose.Warning, Confidence: diagnose.Confirmed, Title: title,
		Stage: new(s.ID), CallSite: s.CallSite, Cost: run.Elapsed(s),
	}
	addLink(&finding, fmt.Sprintf("Stage %d", s.ID), stagePage(run, s))
	if q := run.QueryOf(s.ID); q != nil {
		finding.Query = new(q.ID)
		addLink(&finding, fmt.Sprintf("SQL %d", q.ID), queryPage(run, q))
	}
	return finding
}

func addLink(finding *diagnose.Finding, label, url string) {
	if url != "" {
		finding.Links = append(finding.Links, diagnose.Link{Label: label, URL: url})
	}
}

// foundAt returns an earlier finding about the stage from the first of the
// playbooks that has one, or nil.
func foundAt(earlier []diagnose.Finding, stage int, playbooks ...string) *diagnose.Finding {
	for _, playbook := range playbooks {
		for i, finding := range earlier {
			if finding.Playbook == playbook && finding.Stage != nil && *finding.Stage == stage {
				return &earlier[i]
			}
		}
	}
	return nil
}
