package notify

import (
	"cmp"
	"log/slog"
	"slices"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
	"github.com/sparkdiag/sparkdiag/bot/internal/store"
	"github.com/sparkdiag/sparkdiag/bot/internal/view"
)

const (
	// After this long without a failure, nobody is reading the old thread.
	incidentLife = 8 * 24 * time.Hour
	// A scheduler's report and the log's end lie this close together for one run.
	twinGap = 10 * time.Minute
	// A further failure calls the on-call group again after this long.
	mentionGap = time.Hour
)

// apply saves a run and brings every notice about it up to date. found is what
// its log has just shown, if anything. Applying the same again changes nothing.
func (u *update) apply(r *run, found *reading) {
	switch outcome := r.outcome(); outcome {
	case Failed, Killed, Silent:
		u.announce(failure, r, found)
		if outcome != Silent {
			u.calm(r, "the run has ended")
		}
	case Succeeded:
		u.recover(r, found)
		u.calm(r, "the run has succeeded")
		if found != nil && found.slow {
			u.announce(slow, r, found)
		}
		if found != nil && found.critical {
			u.announce(critical, r, found)
		}
	case Running, Ended:
		u.retract(r)
		switch {
		case outcome == Ended:
			u.calm(r, "the run has ended")
		case found != nil && found.trouble != "":
			u.announce(troubled, r, found)
		case found != nil:
			u.calm(r, "the trouble has passed, and the run goes on")
		}
	}
	u.answerWatches(r, found)
	u.saveRun(r)
}

// announce gives the run a place in one incident in each channel that wants it.
func (u *update) announce(k kind, r *run, found *reading) {
	told := map[store.Channel]bool{}
	for _, t := range store.Tagged[notice](u.tx, runTag(r.ID)) {
		switch {
		// A run that failed is not announced again as slow, nor a slow one as critical.
		case t.Kind != k && (k == failure || k == troubled || t.Kind == troubled):
		case t.Recovery != nil && t.Recovery.Run == r.ID && k == failure:
			// It was taken to be over, and has failed after all.
			u.tx.Untag(t.ID, runTag(r.ID))
		case u.misplaced(t, r):
			u.tx.DeleteNotice(t.ID)
		default:
			told[t.Where.channel()] = true
			if t.Kind == k && t.entryOf(r.ID) != nil && u.allows(t.Where, r.Server) {
				u.take(t, r, found)
			}
		}
	}
	incidents := u.openIncidents(r)
	for _, a := range u.audiences() {
		channel := a.Where.channel()
		if told[channel] || !a.covers(r) || k == failure && a.once() || k != failure && !a.wants(k) {
			continue
		}
		if !u.allows(a.Where, r.Server) {
			if r.Server == "" && r.Due.IsZero() && a.watch == nil {
				told[channel] = true
				u.tell(a.Where, view.Say("A job was reported as failed, but I cannot tell which server it ran on. "+
					"Some servers are closed to this channel, so I am not showing the report. Have its sender add `server`."))
			}
			continue
		}
		told[channel] = true
		i := slices.IndexFunc(incidents, func(t *notice) bool {
			return k != troubled && t.Kind == k && t.Where.channel() == channel && u.joins(t)
		})
		if i >= 0 {
			u.take(incidents[i], r, found)
		} else {
			u.take(u.newNotice(k, a.Where, a.mention), r, found)
		}
	}
	switch {
	case k == failure && len(told) > 0:
		u.recheckSuccesses(r)
	case k == failure && !r.awaited():
		slog.Info("no route or watch takes this failure", "app", r.AppID, "name", r.name(), "server", r.Server)
	}
}

// openIncidents returns the incidents of the run's job, in all channels. The
// same name on another server or under another user is another job.
func (u *update) openIncidents(r *run) []*notice {
	return slices.DeleteFunc(u.incidents(r), func(t *notice) bool { return !t.open() })
}

func (u *update) incidents(r *run) []*notice {
	var all []*notice
	for _, tag := range r.jobTags() {
		for _, t := range store.Tagged[notice](u.tx, tag) {
			if agree(t.last().Server, r.Server) && agree(t.last().User, r.User) && !slices.ContainsFunc(all, func(o *notice) bool { return o.ID == t.ID }) {
				all = append(all, t)
			}
		}
	}
	return all
}

// joins reports whether a further run belongs in the incident's thread. One that
// is only a line in a past storm has no thread.
func (u *update) joins(t *notice) bool {
	idle := u.now.Sub(t.Active)
	return idle < incidentLife && (t.Own || t.Storm == "" || idle <= stormGap)
}

// misplaced reports whether a notice that is still held should not have been
// opened: the log has named the job, which has an incident already.
func (u *update) misplaced(t *notice, r *run) bool {
	return t.held() && t.Count == 1 && slices.ContainsFunc(u.openIncidents(r), func(other *notice) bool {
		return other.ID != t.ID && other.Kind == failure && other.Where.channel() == t.Where.channel() && u.joins(other)
	})
}

// take adds a run to an incident, or updates it there.
func (u *update) take(t *notice, r *run, found *reading) {
	u.tx.Tag(t.ID, runTag(r.ID))
	if t.open() || t.Count == 0 {
		for _, tag := range r.jobTags() {
			u.tx.Tag(t.ID, tag)
		}
	}
	e := t.entryOf(r.ID)
	switch {
	case e != nil:
		if r.Unread != "" && e.Unread == "" && e != &t.Runs[0] {
			u.say(t, view.Say(unread(r)))
		}
	case t.Count > 0 && t.last().isTwin(r):
		if e = t.last(); r.AppID == "" {
			e.Twin = r.ID
			e.adopt(r)
			u.changed(t)
			return
		}
		e.Twin = e.ID
	default:
		e = u.add(t, r)
	}
	before := e.run
	if e.run = *r; e.Twin != "" {
		e.adopt(&before)
	}
	if found != nil {
		u.explain(t, e, found)
	}
	u.changed(t)
}

// isTwin reports whether a report is about the entry's run, though no
// application id can show it: it is the other half of a scheduler's report and a
// log, or the same report again.
func (e *entry) isTwin(r *run) bool {
	switch {
	case e.At.Sub(r.At).Abs() > twinGap:
		return false
	case e.AppID == "" && r.AppID == "":
		return !slices.Equal(e.Sources, r.Sources) || e.Attempt == r.Attempt && e.Quote == r.Quote && e.URL == r.URL
	case r.AppID == "" && e.Twin != "":
		return e.URL == r.URL
	}
	return e.AppID == "" || r.AppID == ""
}

// adopt keeps what only the twin knows.
func (e *entry) adopt(twin *run) {
	e.Reported, e.URL, e.Quote = cmp.Or(e.Reported, twin.Reported), cmp.Or(e.URL, twin.URL), cmp.Or(e.Quote, twin.Quote)
	for _, source := range twin.Sources {
		if !slices.Contains(e.Sources, source) {
			e.Sources = append(slices.Clip(e.Sources), source)
		}
	}
	if !e.Cause.known() {
		e.Cause = twin.Cause
	}
}

func (u *update) add(t *notice, r *run) *entry {
	if t.Count > 0 {
		m := again(t, r)
		if u.now.Sub(t.Active) > mentionGap {
			m.Mention = t.Mention
		}
		u.say(t, m)
	}
	// A later failure is no part of an earlier storm.
	if u.now.Sub(t.Active) > stormGap {
		t.Storm = ""
	}
	if len(t.Runs) == keptRuns {
		t.Runs = slices.Delete(t.Runs, 1, 2)
	}
	t.Runs = append(t.Runs, entry{})
	t.Count++
	t.Active, t.Listed, t.Resolved = u.now, false, time.Time{}
	return t.last()
}

// explain puts a diagnosis in the thread, unless the thread has explained that cause.
func (u *update) explain(t *notice, e *entry, found *reading) {
	summary, first := found.summary(t.Kind, &e.run), e == &t.Runs[0]
	if first {
		t.Summary = pack(summary)
	}
	if t.Told == found.gist {
		return
	}
	if t.Told = found.gist; !first {
		u.say(t, summary)
	}
	u.say(t, found.details...)
}

// resolve notes that an alert has stopped firing. It may merely have timed out,
// so the incident stays open until a run succeeds.
func (u *update) resolve(r *run) {
	for _, t := range u.noticesAbout(r) {
		alerted := slices.ContainsFunc(t.Runs, func(e entry) bool { return slices.Contains(e.Sources, Alertmanager) })
		if t.Kind == failure && t.open() && alerted && t.Resolved.IsZero() {
			t.Resolved = u.now
			u.say(t, chat.Text("The alert has resolved. I will mark the job as recovered when I hear of a good run."))
			u.changed(t)
		}
	}
}

// noticesAbout returns the notices that hold the run or are about its job.
func (u *update) noticesAbout(r *run) []*notice {
	all := u.incidents(r)
	for _, t := range store.Tagged[notice](u.tx, runTag(r.ID)) {
		if !slices.ContainsFunc(all, func(o *notice) bool { return o.ID == t.ID }) {
			all = append(all, t)
		}
	}
	return all
}
