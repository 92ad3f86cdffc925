package playbooks

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// activity is the stages of a run that do the same work: one stage with its
// retries, or the turns of a loop.
type activity struct {
	traits traits
	// stages starts with the one that took most time.
	stages []*spark.Stage
	time   time.Duration
}

func (a *activity) describe(run *spark.Run) string {
	what := describeStage(run, a.stages[0])
	if len(a.stages) > 1 {
		what += fmt.Sprintf(" (with %d more like it)", len(a.stages)-1)
	}
	return what
}

// activitiesOf groups a run's longest stages, the costliest first.
func activitiesOf(run *spark.Run) []*activity {
	wall := newClock(run)
	stages := wall.longestFirst(longestStages(run)...)
	var activities []*activity
	byIdentity := map[string]*activity{}
	for _, s := range stages[:min(len(stages), mostCompared)] {
		t := traitsOf(run, s)
		a := byIdentity[t.identity()]
		if a == nil {
			a = &activity{traits: t}
			byIdentity[t.identity()], activities = a, append(activities, a)
		}
		a.stages, a.time = append(a.stages, s), a.time+wall.of(s)
	}
	slices.SortStableFunc(activities, func(a, b *activity) int { return cmp.Compare(b.time, a.time) })
	return activities
}

// timeOutsideTasks returns the parts of a run in which no task ran, always the
// same ones in the same order.
func timeOutsideTasks(run *spark.Run) []diagnose.TimeSpent {
	stages := slices.DeleteFunc(longestStages(run), func(s *spark.Stage) bool { return s.Submitted.IsZero() })
	slices.SortFunc(stages, func(a, b *spark.Stage) int { return a.Submitted.Compare(b.Submitted) })
	before, waiting, between := run.Duration(), time.Duration(0), time.Duration(0)
	covered := run.Until()
	for i, s := range stages {
		if i == 0 {
			before, covered = max(0, s.Submitted.Sub(run.App.Start)), s.Submitted
		}
		between += max(0, s.Submitted.Sub(covered))
		if !s.Submitted.Before(covered) && s.FirstLaunch.After(s.Submitted) {
			waiting += s.FirstLaunch.Sub(s.Submitted)
		}
		if end := s.Submitted.Add(run.Elapsed(s)); end.After(covered) {
			covered = end
		}
	}
	return []diagnose.TimeSpent{
		{What: "start-up and planning, before any stage", Time: before},
		{What: "waiting for executors", Time: waiting},
		{What: "the driver alone, between stages", Time: between},
		{What: "the driver alone, after the last stage", Time: max(0, run.Until().Sub(covered))},
	}
}

// timeSpent accounts for a run's wall-clock time, largest part first.
func timeSpent(run *spark.Run) []diagnose.TimeSpent {
	const mostNamed, leastShare = 5, 0.01
	parts := timeOutsideTasks(run)
	activities := activitiesOf(run)
	for _, a := range activities[:min(len(activities), mostNamed)] {
		parts = append(parts, diagnose.TimeSpent{What: a.describe(run), Stage: new(a.stages[0].ID), Time: a.time})
	}
	if len(activities) > mostNamed {
		rest := run.Duration()
		for _, part := range parts {
			rest -= part.Time
		}
		parts = append(parts, diagnose.TimeSpent{What: "all other stages", Time: rest})
	}
	parts = slices.DeleteFunc(parts, func(p diagnose.TimeSpent) bool { return ratio(p.Time, run.Duration()) < leastShare })
	slices.SortStableFunc(parts, func(a, b diagnose.TimeSpent) int { return cmp.Compare(b.Time, a.Time) })
	return parts
}
