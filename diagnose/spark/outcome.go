package spark

import (
	"fmt"
	"slices"
	"time"
)

// State is how an application ended.
type State string

// The states of an application.
const (
	OutcomeSucceeded State = "succeeded"
	OutcomeFailed    State = "failed"
	OutcomeRunning   State = "running"
	OutcomeUnknown   State = "unknown"
)

// Outcome is always inferred: neither the API nor the event log says that an
// application failed, and a failed PySpark driver logs exit code 0.
type Outcome struct {
	State State
	// Reason completes the sentence "Inferred, because …".
	Reason string
}

const (
	// A driver writes nothing while its last tasks run, so only a long silence
	// suggests that it was killed.
	longestSilence = 6 * time.Hour
	// A log whose file is this much newer than its last event was copied there.
	copiedLogAge = 7 * 24 * time.Hour
)

// Outcome infers how the application ended from its last piece of work. One
// that failed a job and then ran others to the end has recovered.
func (r *Run) Outcome() Outcome {
	if !r.App.Completed {
		return r.unfinishedOutcome()
	}
	if failed := r.finalFailure(); failed != "" {
		return Outcome{OutcomeFailed, failed + " failed and nothing succeeded after it"}
	}
	switch {
	case slices.ContainsFunc(r.Gaps, func(g Gap) bool { return g.Part == PartJobs && g.Whole }):
		return Outcome{OutcomeUnknown, "its jobs could not be read"}
	case len(r.Jobs) == 0 && len(r.Queries) == 0:
		return Outcome{OutcomeUnknown, "it ended without running a job, and errors in the driver are not recorded"}
	case len(r.Jobs) > 0 && r.Jobs[len(r.Jobs)-1].Status == Running:
		return Outcome{OutcomeUnknown, "it ended while its last job was still running"}
	}
	return Outcome{OutcomeSucceeded, "its last work succeeded and the log has an end"}
}

func (r *Run) unfinishedOutcome() Outcome {
	if r.Live {
		return Outcome{OutcomeRunning, "its driver is answering"}
	}
	last := r.lastEvent()
	if r.ReadAt.Sub(latest(r.App.Updated, last)) < longestSilence && r.ReadAt.Sub(last) < copiedLogAge {
		return Outcome{OutcomeRunning, "its log has no end yet; a killed driver looks the same"}
	}
	if failed := r.finalFailure(); failed != "" {
		return Outcome{OutcomeFailed, failed + " failed and the log stops there"}
	}
	return Outcome{OutcomeUnknown, "its log has no end and has stopped growing, as when the driver is killed"}
}

// finalFailure names the last failed job or query, unless work that was
// submitted after it succeeded.
func (r *Run) finalFailure() string {
	var name string
	var failedAt, lastGoodStart time.Time
	for i := range r.Jobs {
		switch job := &r.Jobs[i]; {
		case job.Status == Succeeded:
			lastGoodStart = latest(lastGoodStart, job.Submitted)
		case job.Status == Failed && !r.abandonedByAQE(job) && !job.Completed.Before(failedAt):
			name, failedAt = fmt.Sprintf("job %d", job.ID), job.Completed
		}
	}
	// Only jobs count as recovery: a clean-up statement such as DROP TABLE in a
	// finally block succeeds after a failure too.
	for i := range r.Queries {
		if q := &r.Queries[i]; q.Status == Failed && (name == "" || q.Submitted.After(failedAt)) {
			name, failedAt = fmt.Sprintf("SQL execution %d", q.ID), latest(q.Submitted, q.Completed)
		}
	}
	if name == "" || lastGoodStart.After(failedAt) {
		return ""
	}
	return name
}

// abandonedByAQE reports whether a job was cancelled because its query found
// that it did not need the result. Such a job is FAILED in a query that succeeds.
func (r *Run) abandonedByAQE(job *Job) bool {
	return slices.ContainsFunc(r.Queries, func(q Query) bool {
		return q.Status == Succeeded && slices.Contains(q.Jobs, job.ID)
	})
}
