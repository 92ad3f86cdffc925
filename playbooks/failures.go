package playbooks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
	"github.com/sparkdiag/sparkdiag/playbooks/internal/errclass"
)

// failuresRead bounds the work on a server or notebook that has failed
// thousands of statements. The latest are read.
const failuresRead = 100

// failure is a failed job or query, traced to the error behind it.
type failure struct {
	errclass.Verdict
	// what names the work, such as "Job 3".
	what string
	// Each of these can be nil. The stage is where the error struck.
	stage *spark.Stage
	query *spark.Query
	task  *spark.Task
	// surface is the error that Spark reported, when a deeper one lay behind it.
	surface  *errclass.Verdict
	from, to time.Time
	// fatal says that the application ended with it, and survived that it went on.
	// Neither is known of the last work in a log with no end.
	fatal, survived bool
	// open says that the run's own data does not show the cause, and told that
	// a person's answer then did.
	open, told bool
	// alike counts the other failures that this one stands for.
	alike int
}

// inquiry traces the failures of one run. Retries repeat their text, so it
// classifies each text once.
type inquiry struct {
	run      *spark.Run
	verdicts map[string]errclass.Verdict
}

func newInquiry(run *spark.Run) *inquiry {
	return &inquiry{run, map[string]errclass.Verdict{}}
}

// inTask classifies the error of a task, or the reason for an executor's end.
func (q *inquiry) inTask(text string) errclass.Verdict {
	v, known := q.verdicts[text]
	if !known {
		v = errclass.ClassifyTask(text)
		q.verdicts[text] = v
	}
	return v
}

// failuresOf returns one failure for each distinct cause, the fatal and the
// latest first. Each belongs to exactly one playbook, by its owner.
func failuresOf(in diagnose.Input) []failure {
	if in.Run == nil {
		return []failure{answered(in, failure{Verdict: errclass.Classify(""), what: "The application", fatal: true, open: true})}
	}
	all := withoutVictims(newInquiry(in.Run).failures())
	if !slices.ContainsFunc(all, func(f failure) bool { return !f.survived }) && endUnexplained(in.Run) {
		all = slices.Insert(all, 0, failure{Verdict: errclass.Classify(""), fatal: true, open: true})
	}
	if len(all) > 0 {
		all[0] = answered(in, all[0])
	}
	var distinct []failure
	for _, f := range all {
		if i := slices.IndexFunc(distinct, func(d failure) bool { return d.Class == f.Class && d.Kind == f.Kind && d.seen() }); i >= 0 {
			distinct[i].alike++
		} else {
			distinct = append(distinct, f)
		}
	}
	return distinct
}

// endUnexplained reports whether the driver may have died of something that Spark does not record.
func endUnexplained(run *spark.Run) bool {
	state := run.Outcome().State
	return state == spark.OutcomeUnknown || state == spark.OutcomeRunning && !run.Live
}

// answered lets the person's error line settle what the data left open.
func answered(in diagnose.Input, f failure) failure {
	reply := in.Answers[errorLineAsk.Key]
	if !f.open || reply == "" {
		return f
	}
	v := errclass.Classify(reply)
	if v.Kind == errclass.Unplaced && f.stage != nil {
		v = errclass.ClassifyTask(reply)
	}
	if v.Deeper(f.Verdict) || f.Kind == errclass.Shutdown && v.Line != "" || f.Line == "" && v.Line != "" {
		f.Verdict, f.told, f.what = v, true, cmp.Or(f.what, "The application")
	}
	return f
}

// seen is false for the placeholder that carries the question about a run with no recorded failure.
func (f failure) seen() bool { return f.what != "" }

// owner is the playbook that explains the failure.
func (f failure) owner() string { return cmp.Or(f.Playbook, "user-error") }

func (q *inquiry) failures() []failure {
	queryOf := map[int]*spark.Query{}
	for i := range q.run.Queries {
		for _, job := range q.run.Queries[i].Jobs {
			queryOf[job] = &q.run.Queries[i]
		}
	}
	var all []failure
	var lastGoodStart time.Time
	explained := map[*spark.Query]bool{}
	for i := range slices.Backward(q.run.Jobs) {
		job := &q.run.Jobs[i]
		if job.Status == spark.Succeeded && job.Submitted.After(lastGoodStart) {
			lastGoodStart = job.Submitted
		}
		// AQE cancels jobs whose result it no longer needs, in queries that succeed.
		if query := queryOf[job.ID]; job.Status == spark.Failed && (query == nil || query.Status != spark.Succeeded) && len(all) < failuresRead {
			f := q.ofJob(job, query)
			explained[query] = explained[query] || f.Class != errclass.Cancelled || query != nil && cancelledWhole(query, job, f)
			all = append(all, f)
		}
	}
	ofJobs := all
	for i := len(q.run.Queries) - 1; i >= 0 && len(all) < 2*failuresRead; i-- {
		query := &q.run.Queries[i]
		// A command fails with the query that runs inside it.
		inside := func(f failure) bool {
			return f.query != query && f.Class != errclass.Cancelled && !f.from.Before(query.Submitted) && !f.to.After(query.Completed) && len(query.Jobs) == 0
		}
		if query.Status == spark.Failed && !explained[query] && !slices.ContainsFunc(ofJobs, inside) {
			all = append(all, failure{Verdict: errclass.ClassifyRecorded(query.Error), what: fmt.Sprintf("SQL execution %d", query.ID),
				query: query, from: query.Submitted, to: cmp.Or(query.Completed, query.Submitted)})
		}
	}
	failed := q.run.Outcome().State == spark.OutcomeFailed
	for i := range all {
		f := &all[i]
		f.survived = lastGoodStart.After(f.to)
		f.fatal = failed && !f.survived
		f.open = f.Class == errclass.Unknown || f.Class == errclass.FetchFailed && f.Symptom() || f.Class == errclass.PythonWorkerCrash && f.Symptom() ||
			slices.Contains([]errclass.Kind{errclass.Killed, errclass.Vanished, errclass.Shutdown}, f.Kind)
	}
	slices.SortStableFunc(all, func(a, b failure) int { return b.to.Compare(a.to) })
	return all
}

// cancelledWhole reports whether a job was cancelled with its query. A query
// also cancels its own jobs when it fails, as after a broadcast's timeout.
func cancelledWhole(query *spark.Query, job *spark.Job, f failure) bool {
	if query.Error != "" {
		return errclass.Classify(query.Error).Class == errclass.Cancelled
	}
	return !strings.Contains(job.Description+f.Line, "broadcast exchange")
}

// withoutVictims drops the work that was cancelled because other work failed.
func withoutVictims(all []failure) []failure {
	cancelled := func(f failure) bool {
		return f.Class == errclass.Cancelled || f.surface != nil && f.surface.Class == errclass.Cancelled
	}
	causes := slices.DeleteFunc(slices.Clone(all), cancelled)
	return slices.DeleteFunc(all, func(f failure) bool {
		return cancelled(f) && slices.ContainsFunc(causes, func(cause failure) bool {
			return f.query != nil && f.query == cause.query || f.fatal && cause.fatal
		})
	})
}
