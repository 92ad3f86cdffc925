package notify

import (
	"context"
	"slices"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/store"
)

// Event is one source's word about one run. It has an AppID, a Name or both.
type Event struct {
	// Key, if set, is the same for every delivery of the event.
	Key    string
	Source Source
	Status Status

	// Server is empty when the source does not know which server gets the log.
	Server, AppID, Attempt string
	Name, User, Queue      string
	// QueueInLog says that no other source will tell the queue, so that a route
	// which goes by queue is a reason to read the log.
	QueueInLog bool
	// Message is the error text, and URL the source's own page about the run.
	Message, URL string
	// At is when the run ended or was last heard of.
	At time.Time
}

// Source names the sender of an Event, as it reads after "reported by".
type Source string

// The sources.
const (
	HistoryServer Source = "the History Server"
	YARN          Source = "YARN"
	Webhook       Source = "webhook"
	Alertmanager  Source = "Alertmanager"
)

// Status is what an Event says.
type Status string

// The statuses.
const (
	Failed    Status = "failed"
	Killed    Status = "killed"
	Succeeded Status = "succeeded"
	// Ended says that the log has an end, and leaves the outcome to be inferred.
	Ended Status = "ended"
	// Running asks for a look at an unfinished run, if anyone wants that.
	Running Status = "running"
	// Silent says that an unfinished log has not grown since At.
	Silent Status = "silent"
	// Resolved says that an alert has stopped firing, which is not yet a success.
	Resolved Status = "resolved"
)

// A transaction holds up webhooks and commands, so a long list is split.
const eventsPerUpdate = 100

// Report stores events. Once it returns nil they survive a crash. Any replica may call it.
func (n *Notifier) Report(ctx context.Context, events ...Event) error {
	for some := range slices.Chunk(events, eventsPerUpdate) {
		err := n.store.Update(ctx, func(tx *store.Tx) {
			u := n.newUpdate(tx)
			for _, e := range some {
				if e.Key == "" || tx.Claim(digest(e.Key)) {
					u.report(e)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *update) report(e Event) {
	if servers := u.triage.Servers(); e.Server == "" && len(servers) == 1 {
		e.Server = servers[0]
	}
	r := u.runOf(e.Server, e.AppID)
	if !r.merge(e, u.now) {
		return
	}
	if e.Status == Resolved {
		u.resolve(r)
		return
	}
	if !u.wanted(r, e) {
		return
	}
	if r.AppID != "" && len(u.triage.Servers()) > 0 {
		r.Due, r.Asked = u.now, u.now
		r.Revision++
	}
	u.apply(r, nil)
}

// runOf returns the stored run for an application, or a new one.
func (u *update) runOf(server, appID string) *run {
	if appID != "" {
		for _, r := range store.RunsOfApp[run](u.tx, appID) {
			if agree(r.Server, server) {
				return r
			}
		}
	}
	return &run{ID: newID(), AppID: appID}
}

// agree reports whether two facts can both be true, where empty means unknown.
func agree(a, b string) bool { return a == "" || b == "" || a == b }

// wanted keeps the pollers from loading what nobody would hear about.
func (u *update) wanted(r *run, e Event) bool {
	if e.Source == Webhook || e.Source == Alertmanager {
		return true
	}
	open := func(t *notice) bool { return t.open() }
	if slices.ContainsFunc(store.Tagged[notice](u.tx, runTag(r.ID)), open) {
		return true
	}
	if e.Status != Running && len(u.openIncidents(r)) > 0 {
		return true
	}
	return slices.ContainsFunc(u.audiences(), func(a audience) bool {
		if e.QueueInLog && r.Queue == "" {
			a.match.queue = nil
		}
		return a.covers(r) && u.allows(a.Where, r.Server) && (e.Status != Running || a.wants(troubled))
	})
}
