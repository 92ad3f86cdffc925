package playbooks

import (
	"fmt"
	"slices"
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

var heavyStageQuestion = question{
	id: "stage", text: "Does one stage take much of the run, or fail it?",
	why:   "A job is a chain of stages, and is as slow as its slowest ones.",
	look:  "On the Stages tab, take a failed stage, or sort by Duration and take the top one.",
	ifYes: "That is the stage to look at.", ifNo: "No stage is long enough for its tasks to matter.",
}

// walkStages walks each stage that is heavy, ran out of memory or is still
// running, after a first Step that says so. It keeps the trail of the first
// finding, or else the one that got furthest.
func walkStages(in diagnose.Input, w weight, walk func(*trail, *spark.Stage) diagnose.Result) diagnose.Result {
	run := in.Run
	floor, now := w.floor(in), asOf(run)
	var failed, slow []*spark.Stage
	for _, s := range longestStages(run) {
		if overloaded(s) {
			failed = append(failed, s)
		} else if run.Elapsed(s) >= floor || s.Status == spark.Running && now.Sub(s.Submitted) >= floor {
			slow = append(slow, s)
		}
	}
	var kept diagnose.Result
	for _, s := range slices.Concat(failed, slow) {
		t := &trail{}
		t.answer(heavyStageQuestion, true, uiPage(run, "stages/"), stageSentence(run, s))
		switch result := walk(t, s); {
		case len(kept.Findings) > 0:
			// One fault shows again in each retry of its stage, and in each turn of a loop.
			if len(result.Findings) > 0 && len(kept.Findings) < mostFindings && !slices.ContainsFunc(kept.Findings, func(f diagnose.Finding) bool {
				return *f.Stage == s.ID || stageIdentity(run, run.Stage(*f.Stage)) == stageIdentity(run, s)
			}) {
				kept.Findings = append(kept.Findings, result.Findings...)
			}
		case len(result.Findings) > 0, kept.NotChecked == "" && (result.NotChecked != "" || len(result.Trail) > len(kept.Trail)):
			kept = result
		}
	}
	if len(kept.Trail) == 0 {
		t, evidence := &trail{}, "No stage ran."
		if stages := longestStages(run); len(stages) > 0 {
			evidence = "The longest: " + stageSentence(run, stages[0])
		}
		t.answer(heavyStageQuestion, false, uiPage(run, "stages/"), evidence)
		return t.found()
	}
	return kept
}

func stageSentence(run *spark.Run, s *spark.Stage) string {
	stage := fmt.Sprintf("Stage %d (%s)", s.ID, describeStage(run, s))
	switch {
	case overloaded(s):
		return fmt.Sprintf("%s ran out of memory or disk after %s.", stage, span(run.Elapsed(s)))
	case s.Status == spark.Running:
		return fmt.Sprintf("%s has not ended after %s.", stage, span(asOf(run).Sub(s.Submitted)))
	}
	return fmt.Sprintf("%s took %s of the run's %s.", stage, span(run.Elapsed(s)), span(run.Duration()))
}

// asOf is the moment up to which unfinished work has lasted. A driver logs
// nothing while it waits for its last tasks, so for a running application that
// is when it was read, not when its log last grew.
func asOf(run *spark.Run) time.Time {
	if run.Outcome().State == spark.OutcomeRunning {
		return run.ReadAt
	}
	return run.Until()
}
