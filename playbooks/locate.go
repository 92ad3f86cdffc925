package playbooks

import (
	"fmt"
	"regexp"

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
		Stage: new(s.ID), CallSite: callSiteOf(run, s), Cost: run.Elapsed(s),
	}
	addLink(&finding, fmt.Sprintf("Stage %d", s.ID), stagePage(run, s))
	if q := run.QueryOf(s.ID); q != nil {
		finding.Query = new(q.ID)
		addLink(&finding, fmt.Sprintf("SQL %d", q.ID), queryPage(run, q))
	}
	return finding
}

var (
	callSiteForm = regexp.MustCompile(`^\S+ at \S+:\d+$`)
	// AQE's threads, Py4J and the SQL shells leave call sites that are not the job's.
	foreignCallSite = regexp.MustCompile(` at (<unknown>|(CompletableFuture|FutureTask|ThreadPoolExecutor|\w*MethodAccessor\w*|DirectMethodHandleAccessor|CliDriver|AccessController)\.java|SparkSQL\w+\.scala):`)
)

// callSiteOf returns the line of the job's own code that ran a stage, or "".
func callSiteOf(run *spark.Run, s *spark.Stage) string {
	sites := []string{s.CallSite}
	if q := run.QueryOf(s.ID); q != nil && callSiteForm.MatchString(q.Description) {
		sites = append(sites, q.Description)
	}
	for _, site := range sites {
		if !foreignCallSite.MatchString(site) {
			return site
		}
	}
	return ""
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
