package playbooks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// addFailureVerdicts says of a failed run whether a plain rerun can work and
// whether a write had begun. It never says that a rerun is safe: nothing in a
// run shows whether its writes can be repeated.
func addFailureVerdicts(in diagnose.Input, report *diagnose.Report) {
	i := slices.IndexFunc(report.Findings, func(f diagnose.Finding) bool {
		return f.Failure != nil && (f.Severity == diagnose.Critical || report.App.Outcome == spark.OutcomeFailed)
	})
	if i < 0 {
		return
	}
	report.Rerun = report.Findings[i].Failure.Rerun
	if in.Run != nil {
		report.Write, report.MayHaveWritten = writeVerdict(in.Run)
	}
}

// writeVerdict goes by the plans where there are any, and by the stages' output for RDD jobs.
func writeVerdict(run *spark.Run) (verdict string, mayHaveWritten bool) {
	var done []string
	var unfinished *spark.Operator
	var itsQuery *spark.Query
	for i := range run.Queries {
		q := &run.Queries[i]
		for op := range q.Plan.All() {
			switch {
			case op.Write == nil:
			case q.Status == spark.Succeeded:
				done = append(done, cmp.Or(op.Write.Table, op.Write.Location, op.Name))
			default:
				unfinished, itsQuery = op, q
			}
		}
	}
	var sentences []string
	if unfinished != nil {
		verdict, mayHaveWritten = unfinishedWrite(run, itsQuery, unfinished)
		sentences = append(sentences, verdict)
	}
	if len(done) > 0 {
		sentences = append(sentences, fmt.Sprintf("Earlier statements had already written to %s, and a rerun repeats them.", shortList(done)))
	}
	if len(sentences) > 0 {
		return strings.Join(sentences, " "), mayHaveWritten || len(done) > 0
	}
	var rows, bytes int64
	for i := range run.Stages {
		rows, bytes = rows+run.Stages[i].Total.OutputRows, bytes+run.Stages[i].Total.OutputBytes
	}
	switch {
	case rows > 0 || bytes > 0:
		return fmt.Sprintf("Tasks had written %s (%s): check the target before a rerun.", count(rows, "row"), size(bytes)), true
	case slices.ContainsFunc(run.Queries, func(q spark.Query) bool { return q.Plan == nil && len(q.Jobs) > 0 }),
		slices.ContainsFunc(run.Gaps, func(g spark.Gap) bool { return g.Whole && (g.Part == spark.PartQueries || g.Part == spark.PartStages) }):
		return "I cannot tell whether a write had begun.", true
	}
	return "Spark recorded no write. It would not see one that the job's own code made.", false
}

func unfinishedWrite(run *spark.Run, q *spark.Query, op *spark.Operator) (verdict string, mayHaveWritten bool) {
	target := "its target"
	if name := cmp.Or(op.Write.Table, op.Write.Location); name != "" {
		target = code(name)
	}
	switch begun, known := writeBegun(run, q, op); {
	case begun:
		return "The write to " + target + " had begun: check what is there before a rerun.", true
	case !known:
		return "The failed statement writes to " + target + ", and I cannot tell whether the write had begun: check it before a rerun.", true
	case op.Write.Overwrite:
		return "No task had begun to write to " + target + ", but an overwrite can clear it first: check what is there.", true
	}
	return "The write to " + target + " had not begun.", false
}

func writeBegun(run *spark.Run, q *spark.Query, op *spark.Operator) (begun, known bool) {
	known = true
	for _, id := range q.Jobs {
		job := run.Job(id)
		if job == nil {
			return false, false
		}
		for _, s := range attemptsOf(run, job.Stages...) {
			writing := func(t spark.Task) bool { return strings.Contains(t.Error, "while writing rows") }
			if s.Total.OutputRows > 0 || s.Total.OutputBytes > 0 || slices.Contains(op.Stages, s.ID) || slices.ContainsFunc(s.FailedTasks, writing) {
				return true, true
			}
			// A stage that feeds a shuffle or a broadcast is not the one that writes.
			if s.Status != spark.Succeeded && s.Total.ShuffleWriteBytes == 0 && len(operatorsIn(run, s.ID, spark.KindExchange, spark.KindBroadcast)) == 0 {
				known = false
			}
		}
	}
	return false, known
}
