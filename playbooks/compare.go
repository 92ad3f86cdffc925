package playbooks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// timeShift is one part of a job's time in two runs.
type timeShift struct {
	what          string
	before, after time.Duration
	// stage is the later run's. It is nil outside stages, and for work that has gone.
	stage *spark.Stage
}

func (s timeShift) extra() time.Duration { return s.after - s.before }

// timeShifts says where the difference in wall-clock time went, largest first.
func timeShifts(before, after *spark.Run) []timeShift {
	was, is := activitiesOf(before), activitiesOf(after)
	partner := pairActivities(was, is)
	var shifts []timeShift
	for _, a := range is {
		shift := timeShift{what: fmt.Sprintf("Stage %d, %s", a.stages[0].ID, a.describe(after)), after: a.time, stage: a.stages[0]}
		if old := partner[a]; old != nil {
			shift.before = old.time
		}
		shifts = append(shifts, shift)
	}
	for _, a := range was {
		if partner[a] == nil {
			shifts = append(shifts, timeShift{what: fmt.Sprintf("The baseline's stage %d, %s", a.stages[0].ID, a.describe(before)), before: a.time})
		}
	}
	outsideBefore := timeOutsideTasks(before)
	for i, part := range timeOutsideTasks(after) {
		shifts = append(shifts, timeShift{what: strings.ToUpper(part.What[:1]) + part.What[1:], before: outsideBefore[i].Time, after: part.Time})
	}
	if after.Outcome().State == spark.OutcomeRunning {
		// The log's silence is time in the running stage, and the rest is still to come.
		if i := slices.IndexFunc(shifts, func(s timeShift) bool { return s.stage != nil && s.stage.Status == spark.Running }); i >= 0 {
			shifts[i].after += asOf(after).Sub(after.Until())
		}
		shifts = slices.DeleteFunc(shifts, func(s timeShift) bool { return s.extra() < 0 })
	}
	least := max(time.Second/2, max(timeTaken(before), timeTaken(after))/50)
	shifts = slices.DeleteFunc(shifts, func(s timeShift) bool { return s.extra().Abs() < least })
	slices.SortStableFunc(shifts, func(a, b timeShift) int { return cmp.Compare(b.extra().Abs(), a.extra().Abs()) })
	return shifts
}

// pairActivities matches two runs' work, the most alike first, and maps each
// member of a pair to the other.
func pairActivities(was, is []*activity) map[*activity]*activity {
	type pair struct {
		old, current *activity
		likeness     float64
	}
	var pairs []pair
	for _, current := range is {
		for _, old := range was {
			if likeness := old.traits.likeness(current.traits); likeness >= leastLikeness {
				pairs = append(pairs, pair{old, current, likeness})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Compare(b.likeness, a.likeness) })
	partner := map[*activity]*activity{}
	for _, p := range pairs {
		if partner[p.old] == nil && partner[p.current] == nil {
			partner[p.old], partner[p.current] = p.current, p.old
		}
	}
	return partner
}

// timeTaken is a run's duration, up to now if it is still going.
func timeTaken(run *spark.Run) time.Duration { return max(0, asOf(run).Sub(run.App.Start)) }

// compare sets a run, whose report is given, against its baseline.
func compare(in diagnose.Input, report diagnose.Report) *diagnose.Comparison {
	const mostShifts = 6
	playbooks := All()
	before := diagnose.Analyze(diagnose.Input{Run: in.Baseline, Tuning: in.Tuning}, playbooks)
	c := &diagnose.Comparison{Baseline: before.App}
	shifts := timeShifts(in.Baseline, in.Run)
	for _, shift := range shifts[:min(len(shifts), mostShifts)] {
		c.Time = append(c.Time, diagnose.Change{What: shift.what, Before: spanOrNone(shift.before), After: spanOrNone(shift.after)})
	}
	for _, d := range differences(in.Baseline, in.Run) {
		c.Changes = append(c.Changes, d.Change)
	}

	rootFixed := false
	for i, old := range before.Findings {
		if old.Severity == diagnose.Info {
			continue
		}
		followup := diagnose.Followup{Playbook: old.Playbook, Title: old.Title}
		if measure := playbooks[slices.IndexFunc(playbooks, func(p diagnose.Playbook) bool { return p.ID == old.Playbook })].Measure; measure != nil {
			followup.Figures = figureChanges(measure(old, in.Baseline, in.Baseline), measure(old, in.Baseline, in.Run))
		}
		switch {
		case slices.ContainsFunc(report.Findings, func(f diagnose.Finding) bool { return sameFault(old, f) }):
			c.Remaining = append(c.Remaining, followup)
		// A fault that was not looked for, or that the run never reached, is not gone.
		case report.App.Outcome == spark.OutcomeSucceeded && !slices.ContainsFunc(report.NotChecked, func(n diagnose.NotChecked) bool { return n.Playbook == old.Playbook }):
			c.Fixed, rootFixed = append(c.Fixed, followup), rootFixed || i == 0
		}
	}
	if len(c.Fixed) > 0 {
		c.Fixed[0].Figures = append(c.Fixed[0].Figures, spareMemory(in.Run, report)...)
	}
	c.Verdict = verdict(in, c, rootFixed, shifts)
	return c
}

func spanOrNone(d time.Duration) string {
	if d == 0 {
		return "none"
	}
	return span(d)
}

func sameFault(old, current diagnose.Finding) bool {
	return old.Playbook == current.Playbook && current.Severity != diagnose.Info &&
		(old.Table == "" || current.Table == "" || stableName(old.Table) == stableName(current.Table))
}

func figureChanges(before, after []diagnose.Figure) []diagnose.Change {
	var changes []diagnose.Change
	for _, now := range after {
		change := diagnose.Change{What: now.Name, Before: "not measured", After: now.Value}
		if i := slices.IndexFunc(before, func(f diagnose.Figure) bool { return f.Name == now.Name }); i >= 0 {
			change.Before = before[i].Value
		}
		if change.Before != "0" || change.After != "0" {
			changes = append(changes, change)
		}
	}
	return changes
}

// spareMemory gives the heap that will do now that a fault is gone.
func spareMemory(run *spark.Run, report diagnose.Report) []diagnose.Change {
	const key = "spark.executor.memory"
	for _, f := range report.Findings {
		if f.Playbook == "oversized-memory" && len(f.Fixes) > 0 && f.Fixes[0].Settings[key] != "" {
			return []diagnose.Change{{What: "Memory to give back, " + code(key), Before: run.Settings[key], After: f.Fixes[0].Settings[key]}}
		}
	}
	return nil
}

func verdict(in diagnose.Input, c *diagnose.Comparison, rootFixed bool, shifts []timeShift) string {
	took, usual := timeTaken(in.Run), timeTaken(in.Baseline)
	baselineFailed := c.Baseline.Outcome == spark.OutcomeFailed
	switch state := in.Run.Outcome().State; {
	case state == spark.OutcomeRunning && baselineFailed:
		return fmt.Sprintf("It is still running after %s; the baseline failed after %s.", span(took), span(usual))
	case state == spark.OutcomeRunning:
		return fmt.Sprintf("It is still running after %s, where the baseline took %s%s.", span(took), span(usual), mostlyIn(shifts, took-usual))
	case state == spark.OutcomeFailed && baselineFailed:
		return fmt.Sprintf("It failed after %s, as the baseline did after %s.", span(took), span(usual))
	case state == spark.OutcomeFailed:
		return fmt.Sprintf("It failed after %s, where the baseline ran to its end in %s.", span(took), span(usual))
	}

	timing := fmt.Sprintf("took %s against the baseline's %s", span(took), span(usual))
	if baselineFailed {
		timing = fmt.Sprintf("ran to its end in %s, where the baseline failed after %s", span(took), span(usual))
	}
	slower := !baselineFailed && muchSlower(in, took, usual)
	switch {
	case rootFixed && !slower && slices.Contains([]string{stragglerID, "executor-lost"}, c.Fixed[0].Playbook):
		// A bad machine goes away without any fix.
		return fmt.Sprintf("The %s finding did not come back, and it %s.", code(c.Fixed[0].Playbook), timing)
	case rootFixed && !slower && !baselineFailed && took >= usual:
		return fmt.Sprintf("The fix worked: the %s finding is gone. It saved no time, though: it %s.", code(c.Fixed[0].Playbook), timing)
	case rootFixed && !slower:
		return fmt.Sprintf("The fix worked: the %s finding is gone, and it %s.", code(c.Fixed[0].Playbook), timing)
	case rootFixed:
		return fmt.Sprintf("The %s finding is gone, but it %s%s.", code(c.Fixed[0].Playbook), timing, mostlyIn(shifts, took-usual))
	case slower:
		return fmt.Sprintf("It is slower: it %s%s.", timing, mostlyIn(shifts, took-usual))
	case len(c.Remaining) > 0:
		return fmt.Sprintf("The %s finding is still there, and it %s.", code(c.Remaining[0].Playbook), timing)
	case baselineFailed:
		return "It " + timing + "."
	case muchSlower(in, usual, took):
		return "It is faster: it " + timing + "."
	}
	return "Its time is much the same: it " + timing + "."
}

// mostlyIn completes a sentence with the part that holds most of the extra time, if one does.
func mostlyIn(shifts []timeShift, extra time.Duration) string {
	if extra <= 0 || len(shifts) == 0 || shifts[0].extra() < extra/2 {
		return ""
	}
	return ", and most of the extra time went on " + strings.ToLower(shifts[0].what[:1]) + shifts[0].what[1:]
}
