package rest

import (
	"fmt"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

func (l *loader) gap(part spark.Part, whole bool, format string, args ...any) {
	l.run.Gaps = append(l.run.Gaps, spark.Gap{Part: part, Whole: whole, Reason: fmt.Sprintf(format, args...)})
}

// noteFailure records the error, if any, of a request that gave so many items.
func (l *loader) noteFailure(part spark.Part, what string, read int, err error) {
	switch {
	case err == nil:
	case read == 0:
		l.gap(part, true, "The %s could not be read. %v", what, err)
	default:
		l.gap(part, false, "Only %d of the %s could be read. %v", read, what, err)
	}
}

func (l *loader) hasGap(part spark.Part) bool {
	for _, gap := range l.run.Gaps {
		if gap.Part == part {
			return true
		}
	}
	return false
}

// noteRetention looks for what the server dropped at replay, which it never
// says. Failed jobs go like any others.
func (l *loader) noteRetention() {
	run := l.run
	if n := len(run.Jobs); n > 0 && !l.hasGap(spark.PartJobs) {
		// A job without partitions takes an id and, before Spark 3, leaves no trace.
		if dropped := run.Jobs[n-1].ID + 1 - n; dropped > 0 && run.Jobs[0].ID > 0 || dropped > n {
			l.gap(spark.PartJobs, false, "The server has only %d of %d jobs; it drops the oldest beyond its spark.ui.retainedJobs.", n, n+dropped)
		}
	}
	if dropped := l.droppedStages(); dropped > 0 && !l.hasGap(spark.PartStages) {
		l.gap(spark.PartStages, false, "The server lacks at least %d of the stages; it drops the oldest beyond its spark.ui.retainedStages.", dropped)
	}
	// Ids are also used up by what never starts, such as a statement that fails analysis.
	if n := len(run.Queries); n > 0 && run.Queries[0].ID > 0 && !l.hasGap(spark.PartQueries) {
		l.gap(spark.PartQueries, false, "The server has no SQL executions before number %d; it drops the oldest beyond its spark.sql.ui.retainedExecutions.", run.Queries[0].ID)
	}
}

func (l *loader) droppedStages() int {
	known := make(map[int]bool, len(l.run.Stages))
	for i := range l.run.Stages {
		known[l.run.Stages[i].ID] = true
	}
	dropped := 0
	for i := range l.run.Jobs {
		for _, id := range l.run.Jobs[i].Stages {
			// A running job may have started after the stages were read.
			if !known[id] && l.run.Jobs[i].Status != spark.Running {
				known[id] = true
				dropped++
			}
		}
	}
	return dropped
}
