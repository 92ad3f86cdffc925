package playbooks

import (
	"slices"
	"testing"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// shape cuts the work with one job description out of a lab run that holds
// many small ones, as if it had been an application of its own.
func shape(t testing.TB, whole *spark.Run, description string) *spark.Run {
	t.Helper()
	run := *whole
	run.Jobs = slices.DeleteFunc(slices.Clone(run.Jobs), func(j spark.Job) bool { return j.Description != description })
	run.Queries = slices.DeleteFunc(slices.Clone(run.Queries), func(q spark.Query) bool { return q.Description != description })
	run.Stages = slices.DeleteFunc(slices.Clone(run.Stages), func(s spark.Stage) bool { return run.JobOf(s.ID) == nil })
	if len(run.Jobs) == 0 {
		t.Fatalf("no job is described as %q", description)
	}
	run.App.Start, run.App.End = run.Jobs[0].Submitted, run.Jobs[len(run.Jobs)-1].Completed
	return &run
}

// withFloor lets the main playbooks judge the lab's short stages.
func withFloor(run *spark.Run, seconds float64) diagnose.Input {
	in := diagnose.Input{Run: run}
	for _, id := range []string{pruningID, parallelismID, skewID, stragglerID} {
		in.Tuning = append(in.Tuning, diagnose.Tuning{Playbook: id, Thresholds: map[string]float64{"min_stage_seconds": seconds}})
	}
	return in
}
