package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/store"
	"github.com/sparkdiag/sparkdiag/diagnose/history"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

const (
	// serverWait is how long a server that fails is asked again for a listed run.
	serverWait    = 24 * time.Hour
	lookupTimeout = 30 * time.Second
	// A driver that is shutting down finishes its log within this time.
	logSettling = 30 * time.Second
	// watchedRecheck is how often a watched run is looked up, in case polling is off.
	watchedRecheck = time.Minute
)

// errUnfinished says that the log is there, and that its end is worth waiting for.
var errUnfinished = errors.New("its log has no end")

// startReads gives each server with runs due a worker, so that one that hangs
// delays only its own runs. Runs with no known server share another. One read at
// a time leaves the rest of max_loads to the people who ask during a storm.
func (n *Notifier) startReads(ctx context.Context, tx *store.Tx, workers *crew) {
	for _, server := range tx.DueServers() {
		workers.start("server "+server, func() {
			for n.readNext(ctx, server) {
			}
		})
	}
}

// readNext reads the log of the run that has been due longest, and reports
// whether to go on.
func (n *Notifier) readNext(ctx context.Context, server string) bool {
	var r *run
	var wish wishes
	err := n.store.View(ctx, func(tx *store.Tx) { r = store.NextRun[run](tx, server) })
	if err != nil || r == nil {
		return false
	}
	var found *reading
	app, failure := n.locate(ctx, r)
	if failure == nil {
		r.learn(app)
		failure = n.store.View(ctx, func(tx *store.Tx) { wish = n.newUpdate(tx).wishesFor(r) })
	}
	if failure == nil && r.worthReading(app, wish) {
		found, failure = n.read(ctx, r, app, wish)
	}
	if failure == nil && !app.Completed && r.Reported != "" {
		failure = errUnfinished
	}
	err = n.store.Update(ctx, func(tx *store.Tx) {
		now := store.Run[run](tx, r.ID)
		if now == nil || now.Attempt != r.Attempt && now.Revision != r.Revision {
			return
		}
		u := n.newUpdate(tx)
		if app.ID != "" {
			now.learn(app)
		}
		if found != nil {
			now.absorb(found)
		}
		if now.Revision == r.Revision {
			u.schedule(now, failure, wish.watched && !app.Completed)
		}
		u.apply(now, found)
	})
	if err != nil && ctx.Err() == nil {
		slog.Error("cannot record what a log showed", "app", r.AppID, "error", err)
		sleep(ctx, 5*time.Second)
	}
	return err == nil
}

// locate finds the attempt that the run's reports are about.
func (n *Notifier) locate(ctx context.Context, r *run) (spark.App, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	app, err := n.triage.Lookup(ctx, r.Server, r.AppID, "")
	if err != nil {
		return spark.App{}, err
	}
	if compareAttempts(app.Attempt, r.Attempt) != 0 && (r.Reported != "" || r.Listed != "") {
		return n.triage.Lookup(ctx, app.Server, r.AppID, r.Attempt)
	}
	return app, nil
}

// learn takes in what the server lists.
func (r *run) learn(app spark.App) {
	r.Server, r.Attempt = app.Server, app.Attempt
	// Spark 4.1 lists a log that it has not yet scanned under its id, with a made-up user.
	if app.Name != app.ID {
		r.addName(app.Name, true)
		r.User = cmp.Or(app.User, r.User)
	}
}

// worthReading spares the server the replay of an unfinished log that has
// nothing new to say.
func (r *run) worthReading(app spark.App, wish wishes) bool {
	switch {
	case app.Completed:
		return true
	case r.Reported == "":
		return r.Listed == Silent || r.Inferred == Silent || r.Listed == Running && wish.trouble && r.Revision != r.ReadRevision
	}
	settled := time.Since(app.Updated) > logSettling || time.Since(r.Asked) > 2*logSettling
	return settled && r.Revision != r.ReadRevision
}

// schedule decides when to look at the log again, if ever. The wait grows with
// the time already spent, so that many missing logs do not burden the server.
func (u *update) schedule(r *run, failure error, watched bool) {
	waited, patience, longest := u.now.Sub(r.Asked), u.config.LogWait, time.Minute
	missing := errors.Is(failure, history.ErrNotFound) || errors.Is(failure, errUnfinished)
	if !missing {
		patience, longest = serverWait, 15*time.Minute
	}
	r.Due = time.Time{}
	switch {
	case failure == nil && watched:
		r.Due, r.Asked = u.now.Add(watchedRecheck), u.now
	case failure == nil:
	case waited < patience:
		r.Due = u.now.Add(min(max(waited/4, 2*time.Second), longest))
		if !missing {
			slog.Warn("cannot read a run's log yet", "app", r.AppID, "server", r.Server, "error", failure)
		}
	case !r.Read && missing:
		r.Unread = fmt.Sprintf("no event log appeared within %s", period(patience))
	case !r.Read:
		r.Unread = clean(failure.Error(), maxQuote)
		slog.Error("gave up on a run's log", "app", r.AppID, "server", r.Server, "error", failure)
	}
}

// wishes says what the audiences need from a run's log, beyond its diagnosis.
type wishes struct {
	slow, trouble bool
	// watched says that someone waits for this very run to end.
	watched bool
	// baselines are the runs to compare it with, should it have ended.
	baselines []*run
	// compareAlways is set when a comparison is wanted even of a failed run.
	compareAlways bool
}

func (u *update) wishesFor(r *run) wishes {
	var wish wishes
	add := func(baseline *run) {
		if baseline != nil && !slices.ContainsFunc(wish.baselines, func(b *run) bool { return b.ID == baseline.ID }) {
			wish.baselines = append(wish.baselines, baseline)
		}
	}
	for _, a := range u.audiences() {
		if r.Queue == "" {
			a.match.queue = nil
		}
		if !a.covers(r) || !u.allows(a.Where, r.Server) {
			continue
		}
		wish.slow, wish.trouble = wish.slow || a.wants(slow), wish.trouble || a.wants(troubled)
		switch {
		case a.once() && a.watch.Next != nil:
			add(a.watch.Next)
			wish.compareAlways = true
		case a.once():
			wish.watched = true
		}
	}
	for _, t := range u.incidents(r) {
		if t.Kind != troubled && t.entryOf(r.ID) == nil && (t.open() || t.lacksFigures(r)) {
			add(t.baseline())
		}
		wish.slow = wish.slow || t.Kind == slow && t.open()
	}
	return wish
}
