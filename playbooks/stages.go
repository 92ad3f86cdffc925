package playbooks

import (
	"cmp"
	"slices"
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// weight decides which stages are worth a finding. Each playbook has its own,
// so that a site can tune one and leave the rest.
type weight struct {
	seconds, share diagnose.Threshold
}

func newWeight(playbook string, share float64) weight {
	return weight{
		seconds: diagnose.Threshold{Playbook: playbook, Name: "min_stage_seconds", Default: 5,
			Meaning: "Shorter stages are never reported: JVM warm-up alone explains a few seconds."},
		share: diagnose.Threshold{Playbook: playbook, Name: "min_run_share", Default: share,
			Meaning: "The share of the run's working time that the fault must touch to be worth a person's attention."},
	}
}

// matters reports whether so much wall-clock time is a real share of the run.
func (w weight) matters(in diagnose.Input, spent time.Duration) bool {
	return spent.Seconds() >= in.Limit(w.seconds) && ratio(spent, workingTime(in.Run)) >= in.Limit(w.share)
}

// floor is the least time that matters.
func (w weight) floor(in diagnose.Input) time.Duration {
	return time.Duration(max(in.Limit(w.seconds), in.Limit(w.share)*workingTime(in.Run).Seconds()) * float64(time.Second))
}

// heavyStages returns the stage attempts that matter, longest first.
func (w weight) heavyStages(in diagnose.Input) []*spark.Stage {
	floor := w.floor(in)
	return slices.DeleteFunc(longestStages(in.Run), func(s *spark.Stage) bool {
		return in.Run.Elapsed(s) < floor
	})
}

// longestStages returns the stage attempts that ran, longest first.
func longestStages(run *spark.Run) []*spark.Stage {
	var stages []*spark.Stage
	for i := range run.Stages {
		if run.Stages[i].Ran() {
			stages = append(stages, &run.Stages[i])
		}
	}
	slices.SortStableFunc(stages, func(a, b *spark.Stage) int { return cmp.Compare(run.Elapsed(b), run.Elapsed(a)) })
	return stages
}

// workingTime is the wall-clock time during which any stage ran. Shares are
// taken of it, so that an idle notebook does not hide its one slow query.
func workingTime(run *spark.Run) time.Duration {
	stages := longestStages(run)
	slices.SortFunc(stages, func(a, b *spark.Stage) int { return a.Submitted.Compare(b.Submitted) })
	var total time.Duration
	var covered time.Time
	for _, s := range stages {
		start, end := s.Submitted, s.Submitted.Add(run.Elapsed(s))
		if start.Before(covered) {
			start = covered
		}
		if end.After(start) {
			total, covered = total+end.Sub(start), end
		}
	}
	return total
}

// slotsDuring returns the most tasks that could run at once while the stage ran.
func slotsDuring(run *spark.Run, s *spark.Stage) int {
	return mostSlots(run, s.Submitted, s.Submitted.Add(run.Elapsed(s)))
}

// peakSlots returns the most tasks that could ever run at once.
func peakSlots(run *spark.Run) int { return mostSlots(run, run.App.Start, run.Until()) }

func mostSlots(run *spark.Run, from, to time.Time) int {
	type change struct {
		at    time.Time
		slots int
	}
	perTask := max(1, int(intSetting(run, nil, "spark.task.cpus", 1)))
	var changes []change
	for i := range run.Executors {
		e := &run.Executors[i]
		for _, c := range []change{{e.Added, e.Cores / perTask}, {e.Removed, -e.Cores / perTask}} {
			if c.at.After(from) && !c.at.After(to) {
				changes = append(changes, c)
			}
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.slots, b.slots)) })
	slots := slotsAt(run, from)
	most := slots
	for _, c := range changes {
		slots += c.slots
		most = max(most, slots)
	}
	return most
}

func slotsAt(run *spark.Run, moment time.Time) int {
	perTask := max(1, int(intSetting(run, nil, "spark.task.cpus", 1)))
	slots := 0
	for i := range run.Executors {
		if e := &run.Executors[i]; !e.Added.After(moment) && (e.Removed.IsZero() || e.Removed.After(moment)) {
			slots += e.Cores / perTask
		}
	}
	return slots
}

// ratio is a/b, or 0 where b is 0.
func ratio[N ~int | ~int64](a, b N) float64 {
	if b == 0 {
		return 0
	}
	return float64(a) / float64(b)
}
