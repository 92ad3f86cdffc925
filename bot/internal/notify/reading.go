package notify

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
	"github.com/sparkdiag/sparkdiag/bot/internal/triage"
	"github.com/sparkdiag/sparkdiag/bot/internal/view"
	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// regression is the playbook that calls a run slow.
const regression = "regression"

// reading is what one look at a run's log showed. The slow work of drawing and
// comparing is done here, outside any transaction.
type reading struct {
	triage.Diagnosis
	revision int
	inferred Status
	// slow and critical apply to a run that succeeded, and trouble to one that is running.
	slow, critical bool
	trouble        string
	// gist is equal for two readings with the same story.
	gist    string
	details []chat.Message
	// comparisons are by the id of the earlier run.
	comparisons map[string]chat.Message
}

func (n *Notifier) read(ctx context.Context, r *run, app spark.App, wish wishes) (found *reading, err error) {
	// As an error, a crash sends this run to the back of the queue.
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("reading a run crashed", "app", app.ID, "panic", cause, "stack", string(debug.Stack()))
			found, err = nil, fmt.Errorf("reading it crashed, which is a bug in sparkdiag: %v", cause)
		}
	}()
	loaded, err := n.triage.Load(ctx, app, nil)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(loaded.Gaps, func(g spark.Gap) bool { return g.Part == spark.PartJobs && g.Whole }); i >= 0 && r.Reported == "" {
		return nil, fmt.Errorf("its outcome cannot be told: %s", loaded.Gaps[i].Reason)
	}
	found = &reading{revision: r.Revision, inferred: n.infer(ctx, r, loaded), comparisons: map[string]chat.Message{}}
	input := diagnose.Input{Run: loaded}
	if found.inferred == Succeeded && wish.slow {
		input.Baseline = n.triage.BaselineIfUnusual(ctx, loaded)
	}
	found.Diagnosis = n.triage.Analyze(input)
	for _, f := range found.Faults() {
		found.slow = found.slow || f.Playbook == regression
		found.critical = found.critical || isCritical(f, loaded)
		found.gist += " " + f.Playbook
	}
	found.gist = cmp.Or(found.gist, "no fault") + " " + causeInLog(found.Diagnosis).group()
	if found.inferred == Running {
		found.trouble = trouble(loaded)
	}

	after := *r
	after.absorb(found)
	good := after.outcome() == Succeeded
	// Most runs succeed and are never shown, so their charts are not drawn.
	if !good || found.slow || found.critical || wish.watched || wish.compareAlways {
		found.details = view.Details(found.Diagnosis)
	}
	if found.slow && found.Report.Comparison != nil {
		found.details = slices.Insert(found.details, 0, view.Comparison(found.Diagnosis))
	}
	if good || wish.compareAlways {
		for _, baseline := range wish.baselines {
			found.comparisons[baseline.ID] = n.compare(ctx, baseline, loaded)
		}
	}
	return found, ctx.Err()
}

// isCritical goes beyond the severity, which the playbooks keep mostly for what
// made a run fail: a sure fault that takes most of a good run counts too.
func isCritical(f diagnose.Finding, run *spark.Run) bool {
	return f.Severity == diagnose.Critical || f.Playbook != regression && f.Confidence == diagnose.Confirmed && 2*f.Cost >= run.Duration()
}

func (n *Notifier) compare(ctx context.Context, baseline *run, after *spark.Run) chat.Message {
	app, err := n.triage.Lookup(ctx, baseline.Server, baseline.AppID, baseline.Attempt)
	var before *spark.Run
	if err == nil {
		before, err = n.triage.Load(ctx, app, nil)
	}
	if err != nil {
		return view.Problem(fmt.Errorf("there are no figures to compare, since the earlier run cannot be read: %w", err))
	}
	return view.Comparison(n.triage.Analyze(diagnose.Input{Run: after, Baseline: before}))
}

// infer says how a run stands by its log alone.
func (n *Notifier) infer(ctx context.Context, r *run, loaded *spark.Run) Status {
	switch state := loaded.Outcome().State; {
	case state == spark.OutcomeFailed:
		return Failed
	case state == spark.OutcomeSucceeded:
		return Succeeded
	case loaded.App.Completed:
		return Ended
	case r.Listed != Silent || loaded.Live || loaded.App.Updated.After(r.At):
		return Running
	case slices.ContainsFunc(loaded.Jobs, func(j spark.Job) bool { return j.Status == spark.Running }):
		return Silent
	}
	// An idle notebook is silent too. Between jobs, a silence counts only for
	// a job that is known to finish in less time than that.
	if good, err := n.triage.LastGoodRun(ctx, loaded.App); err == nil && good.Duration() < time.Since(loaded.App.Updated) {
		return Silent
	}
	return Running
}

// absorb keeps what a reading showed.
func (r *run) absorb(found *reading) {
	loaded := found.Run
	r.Read, r.Unread, r.ReadRevision, r.Inferred = true, "", found.revision, found.inferred
	if loaded.App.Completed {
		r.Listed = Ended
	}
	r.ClientMode = loaded.Settings["spark.submit.deployMode"] != "cluster"
	if r.Queue == "" && strings.HasPrefix(r.AppID, "application_") {
		r.Queue = cmp.Or(loaded.Settings["spark.yarn.queue"], "default")
	}
	if c := causeInLog(found.Diagnosis); c.known() && (found.inferred != Succeeded || !r.Cause.known()) {
		r.Cause = c
	}
	r.Wrote = found.Report.MayHaveWritten
}

// summary is the first message about the run.
func (found *reading) summary(k kind, r *run) chat.Message {
	d := found.Diagnosis
	outcome := r.outcome()
	if k != failure && k != note || outcome == Succeeded || outcome == Ended {
		m := view.Summary(d)
		if k == troubled {
			m.Blocks = slices.Insert(m.Blocks, 1, chat.Block(view.Heading(found.trouble)))
		}
		return m
	}
	// A source that saw the exit code knows better than the log how the run
	// ended. If the log shows no failure, its findings are not the cause.
	if found.inferred != Failed && (found.inferred == Succeeded || !causeInLog(d).known()) {
		m := reported(r)
		m.Buttons = append(m.Buttons, view.Command("Guide me", "guide", d.Ref)...)
		return m
	}
	d.Report.App.Outcome, d.Report.Progress = spark.OutcomeFailed, nil
	if r.Reported == Failed || r.Reported == Killed {
		d.ReportedBy = sources(r)
	}
	m := view.Summary(d)
	if outcome != Failed {
		m.Blocks[0] = headline(r)
	}
	m.Buttons = append(m.Buttons, reportLink(r)...)
	return m
}
