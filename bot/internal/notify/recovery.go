package notify

import (
	"fmt"
	"slices"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
	"github.com/sparkdiag/sparkdiag/bot/internal/store"
	"github.com/sparkdiag/sparkdiag/bot/internal/view"
)

// recover ends the incidents that a good run puts behind it.
func (u *update) recover(r *run, found *reading) {
	for _, t := range u.noticesAbout(r) {
		var text string
		switch {
		case !u.allows(t.Where, r.Server):
			continue
		case t.Kind == failure && t.open() && t.last().ID == r.ID:
			u.withdraw(t, r, "the same application has succeeded after all")
			continue
		case t.open() && t.overcomeBy(r, found):
			text = fmt.Sprintf("%s succeeded at %s", runLabel(r), clock(r.At))
		case !t.lacksFigures(r):
			continue
		}
		var m chat.Message
		if text != "" {
			t.Recovery = &recovery{Run: r.ID, At: r.At, Text: text}
			m.Blocks = append(m.Blocks, recoveredLine(t))
		}
		if baseline := t.baseline(); baseline != nil && found != nil {
			if figures, ok := found.comparisons[baseline.ID]; ok {
				m.Blocks, t.Recovery.Compared = append(m.Blocks, figures.Blocks...), true
			} else {
				// The incident came about while the log was being read.
				r.Due = u.now
			}
		}
		if len(m.Blocks) > 0 {
			u.say(t, m)
			u.changed(t)
		}
	}
}

// overcomeBy reports whether a good run ends the incident. Reports come late and
// out of order, so it must have ended after every run in the incident.
func (t *notice) overcomeBy(r *run, found *reading) bool {
	if slices.ContainsFunc(t.Runs, func(e entry) bool { return e.ID == r.ID || e.At.After(r.At) }) {
		return false
	}
	switch t.Kind {
	case failure:
		return true
	case slow:
		return found != nil && !found.slow
	case critical:
		return found != nil && !found.critical
	}
	return false
}

// lacksFigures reports whether the incident was ended by a report of this run,
// before the run's log could be compared.
func (t *notice) lacksFigures(r *run) bool {
	return t.Kind != troubled && t.Recovery != nil && !t.Recovery.Compared && t.entryOf(r.ID) == nil &&
		(t.Recovery.Run == r.ID || r.AppID != "" && t.Recovery.At.Sub(r.At).Abs() < twinGap && r.At.After(t.last().At))
}

// baseline is the incident's latest run whose log was read, if any.
func (t *notice) baseline() *run {
	for _, v := range slices.Backward(t.Runs) {
		if v.Read {
			return &v.run
		}
	}
	return nil
}

// recheckSuccesses applies again the good run that followed a failure, when that
// was heard of first: small logs are listed and read sooner than large ones.
func (u *update) recheckSuccesses(failed *run) {
	const lookedAt = 5
	for _, tag := range failed.jobTags() {
		for _, good := range store.SuccessesAfter[run](u.tx, tag, failed.At, lookedAt) {
			if good.ID == failed.ID || !agree(good.Server, failed.Server) || !agree(good.User, failed.User) {
				continue
			}
			if good.Read {
				good.Due, good.Asked = u.now, u.now
				good.Revision++
			}
			u.recover(good, nil)
			u.saveRun(good)
			return
		}
	}
}

// retract ends the failure notices of a run that turns out to be alive, or to have ended after all.
func (u *update) retract(r *run) {
	for _, t := range store.Tagged[notice](u.tx, runTag(r.ID)) {
		if t.Kind == failure && t.open() && t.last().ID == r.ID && t.last().outcome() == Silent {
			u.withdraw(t, r, "its log has grown again, so the driver was not killed")
		}
	}
}

// withdraw takes back the failure of the incident's last run.
func (u *update) withdraw(t *notice, r *run, text string) {
	if t.held() && t.Count == 1 {
		u.tx.DeleteNotice(t.ID)
		return
	}
	if t.Count > 1 && r.outcome() != Succeeded {
		// The earlier failures stand.
		u.tx.Untag(t.ID, runTag(r.ID))
		if len(t.Runs) > 1 {
			t.Runs = t.Runs[:len(t.Runs)-1]
		}
		t.Count--
		u.say(t, view.Say(fmt.Sprintf("About %s: %s.", runLabel(r), text)))
	} else {
		t.Recovery = &recovery{Run: r.ID, At: u.now, Text: text, Compared: true}
		u.say(t, chat.Message{Blocks: []chat.Block{recoveredLine(t)}})
	}
	u.changed(t)
}

// calm ends the notices about trouble in a running job.
func (u *update) calm(r *run, text string) {
	for _, t := range store.Tagged[notice](u.tx, runTag(r.ID)) {
		if t.Kind == troubled && t.open() {
			t.Recovery = &recovery{Run: r.ID, At: u.now, Text: text}
			u.changed(t)
		}
	}
}
