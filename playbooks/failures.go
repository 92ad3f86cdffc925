package playbooks

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
	"github.com/sparkdiag/sparkdiag/playbooks/internal/errclass"
)

// failuresRead bounds the work on a server or notebook that has failed
// thousands of statements. The latest are read.
const failuresRead = 200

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
	for i := len(q.run.Jobs) - 1; i >= 0; i-- {
		job := &q.run.Jobs[i]
		if job.Status == spark.Succeeded && job.Submitted.After(lastGoodStart) {
			lastGoodStart = job.Submitted
		}
		// AQE cancels jobs whose result it no longer needs, in queries that succeed.
		if query := queryOf[job.ID]; job.Status == spark.Failed && (query == nil || query.Status != spark.Succeeded) && len(all) < failuresRead {
			f := q.ofJob(job, query)
			explained[query] = explained[query] || f.Class != errclass.Cancelled || query != nil && query.Error == ""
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
			all = append(all, failure{Verdict: errclass.Classify(query.Error), what: fmt.Sprintf("SQL execution %d", query.ID),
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

var abortedStage = regexp.MustCompile(`^Job aborted due to stage failure: (?:Task (\d+) in stage|\w+Stage) (\d+)`)

func (q *inquiry) ofJob(job *spark.Job, query *spark.Query) failure {
	f := failure{what: fmt.Sprintf("Job %d", job.ID), query: query, from: job.Submitted, to: job.Completed}
	attempts := attemptsOf(q.run, job.Stages...)
	f.stage = culprit(q.run, job, attempts)
	text := job.Error
	if f.stage != nil && f.stage.Failure != "" && (text == "" || len(f.stage.FailedTasks) > 0) {
		text = f.stage.Failure
	}
	f.Verdict = errclass.Classify(text)
	if f.stage == nil {
		return f
	}
	if f.task = lastAttemptOfDoomed(f.stage); f.task != nil && f.Class != errclass.Cancelled && f.Class != errclass.ResultTooLarge {
		// From Spark 4 the stage's reason can be the task's bare message, and the
		// reason never holds the task's chain of causes.
		if v := q.inTask(f.task.Error); v.Deeper(f.Verdict) || f.Class == errclass.DriverOOM && v.Class == errclass.ExecutorHeapOOM || f.Kind == errclass.Unplaced {
			f.Verdict = v
		}
	}
	if f.Class != errclass.FetchFailed {
		attempts = attemptsOf(q.run, f.stage.ID)
	}
	if f.Symptom() && f.Class != errclass.Unknown && f.Class != errclass.BroadcastTimeout && (f.Class != errclass.Cancelled || f.Kind == errclass.Shutdown) {
		q.lookBehind(&f, attempts)
	}
	return f
}

// lookBehind finds what killed the executors, when the job's own error says only that they are gone.
func (q *inquiry) lookBehind(f *failure, attempts []*spark.Stage) {
	surface := f.Verdict
	consider := func(v errclass.Verdict, s *spark.Stage, t *spark.Task) {
		// A worker that died in a living executor was not killed by a lost node.
		if v.ExplainsLoss() && v.Deeper(f.Verdict) && (surface.Class != errclass.PythonWorkerCrash || v.Playbook == "oom") &&
			(surface.Kind != errclass.Shutdown || !v.Symptom()) {
			f.Verdict, f.stage, f.task = v, s, t
		}
	}
	for _, s := range attempts {
		for i := range s.FailedTasks {
			// Too many dead executors stop an application; a task's own error does not.
			if t := &s.FailedTasks[i]; surface.Kind != errclass.Shutdown || isLostTask(t) {
				consider(q.inTask(t.Error), s, t)
			}
		}
	}
	for i := range q.run.Executors {
		if e := &q.run.Executors[i]; wasLost(e) && !e.Removed.Before(attempts[0].Submitted) && !e.Removed.After(f.to.Add(removalLag)) {
			consider(q.inTask(e.RemoveReason), f.stage, f.task)
		}
	}
	if f.Class != surface.Class {
		f.surface = &surface
	}
}

// attemptsOf returns the attempts of stages that ran, oldest first.
func attemptsOf(run *spark.Run, stages ...int) []*spark.Stage {
	var attempts []*spark.Stage
	for _, id := range stages {
		i, _ := slices.BinarySearchFunc(run.Stages, id, func(s spark.Stage, id int) int { return cmp.Compare(s.ID, id) })
		for ; i < len(run.Stages) && run.Stages[i].ID == id; i++ {
			if run.Stages[i].Ran() {
				attempts = append(attempts, &run.Stages[i])
			}
		}
	}
	slices.SortStableFunc(attempts, func(a, b *spark.Stage) int { return a.Submitted.Compare(b.Submitted) })
	return attempts
}

// culprit picks the stage that failed a job. Spark fails the job's other
// running stages too, and gives them the same reason.
func culprit(run *spark.Run, job *spark.Job, attempts []*spark.Stage) *spark.Stage {
	var best *spark.Stage
	for _, s := range attempts {
		if s.Status != spark.Failed || run.Stage(s.ID) != s {
			continue
		}
		if named := abortedStage.FindStringSubmatch(cmp.Or(job.Error, s.Failure)); named != nil && named[2] == strconv.Itoa(s.ID) {
			return s
		}
		if best == nil || s.TasksFailed > best.TasksFailed {
			best = s
		}
	}
	return best
}

// lastAttemptOfDoomed returns the latest attempt of the task that the stage's
// failure names, or else of the one that failed most often. Others may have succeeded on a retry.
func lastAttemptOfDoomed(s *spark.Stage) *spark.Task {
	var doomed *spark.Task
	if named := abortedStage.FindStringSubmatch(s.Failure); named != nil && named[1] != "" {
		for i := range s.FailedTasks {
			if strconv.Itoa(s.FailedTasks[i].Index) == named[1] {
				doomed = &s.FailedTasks[i]
			}
		}
		return doomed
	}
	for i := range s.FailedTasks {
		if t := &s.FailedTasks[i]; doomed == nil || t.Attempt >= doomed.Attempt {
			doomed = t
		}
	}
	// The list keeps the earliest failures, so a full one may lack the last.
	if len(s.FailedTasks) < s.TasksFailed && len(s.FailedTasks) == spark.KeptFailures {
		return nil
	}
	return doomed
}
