package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
	"github.com/sparkdiag/sparkdiag/bot/internal/store"
	"github.com/sparkdiag/sparkdiag/bot/internal/view"
)

// shownIncidents is how many open incidents status lists.
const shownIncidents = 10

// Status answers "status", and a storm's buttons.
func (n *Notifier) Status(ctx context.Context, e chat.Event, args string) (chat.Message, error) {
	var m chat.Message
	var refusal error
	err := n.store.View(ctx, func(tx *store.Tx) {
		u := n.newUpdate(tx)
		word, option, _ := strings.Cut(strings.TrimSpace(args), " ")
		if !strings.HasPrefix(word, noticePrefix) {
			m = u.status(whereOf(e))
			return
		}
		var s *notice
		if s, refusal = u.named(e, word); refusal != nil {
			return
		}
		members := slices.DeleteFunc(store.InStorm[notice](tx, s.ID), func(t *notice) bool { return !n.allows(whereOf(e), t.last().Server) })
		if m = roster(members); option == "rerun" {
			m = rerunList(members)
		}
	})
	return m, errors.Join(err, refusal)
}

func (u *update) status(w where) chat.Message {
	var m chat.Message
	section := func(title string, items []string) {
		if len(items) > 0 {
			m.Blocks = append(m.Blocks, view.Heading(title))
		}
		for _, item := range items {
			m.Blocks = append(m.Blocks, view.Bullet(item))
		}
	}
	var hears, mutes, problems []string
	for _, a := range u.audiences() {
		if a.Where.channel() == w.channel() {
			hears = append(hears, a.describe())
		}
	}
	if section("This channel hears about", hears); len(hears) == 0 {
		m = view.Say("No route or watch posts to this channel. `watch etl_*` adds one.")
	}
	for _, mute := range u.mutesIn(w.channel()) {
		mutes = append(mutes, fmt.Sprintf("%s until %s, by %s", mute.label(), clock(mute.Until), mute.By))
	}
	section("Muted", mutes)
	section("Open incidents", u.openIn(w))
	// An archived channel cannot be asked, so every channel shows all problems.
	for _, p := range store.Entries[problem](u.tx, problemEntries) {
		fate := "is failing, and is being tried again"
		if p.Refused {
			fate = "was refused"
		}
		problems = append(problems, fmt.Sprintf("Posting to %s channel `%s` %s (%s): %s", p.Channel.Platform, p.Channel.ID, fate, clock(p.At), p.Text))
	}
	for _, p := range store.Entries[sourceProblem](u.tx, sourceEntries) {
		if u.allows(w, p.Server) {
			problems = append(problems, fmt.Sprintf("Polling %s for `%s` has failed since %s: %s", p.Source, p.Server, clock(p.Since), p.Text))
		}
	}
	section("Problems", problems)
	notices, runs := u.tx.Backlog()
	m.Blocks = append(m.Blocks, view.Line(fmt.Sprintf("Waiting, over all channels: %d to send, %d to read from their logs.", notices, runs)))
	return m
}

func (a audience) describe() string {
	text := a.label + " (route)"
	switch w := a.watch; {
	case w != nil && w.Next != nil:
		return fmt.Sprintf("the run that follows `%s` (watched by %s)", w.Next.AppID, w.By)
	case a.once():
		return fmt.Sprintf("the end of `%s` (watched by %s)", w.Subject, w.By)
	case w != nil:
		text = fmt.Sprintf("`%s` (watched by %s)", w.Subject, w.By)
	}
	if len(a.also) > 0 {
		text += "; also: " + strings.Join(a.also, ", ")
	}
	return text
}

// openIn lists a channel's incidents that have not recovered, latest first.
func (u *update) openIn(w where) []string {
	var lines []string
	for _, t := range slices.Backward(store.ActiveSince[notice](u.tx, w.channel(), u.now.Add(-incidentLife))) {
		var line string
		switch {
		case t.Kind == storm && !t.Dropped:
			if open := slices.DeleteFunc(store.InStorm[notice](u.tx, t.ID), func(m *notice) bool { return !m.open() }); len(open) > 0 {
				line = fmt.Sprintf("%d jobs of the storm at %s", len(open), clock(t.Opened))
			}
		case t.open() && u.allows(w, t.last().Server):
			line = fmt.Sprintf("%s (%s, %s)", view.Name(t.last().name()), t.Kind, clock(t.last().At))
		}
		if line != "" && t.Ack != nil {
			line += ", acknowledged by " + t.Ack.By
		}
		if line != "" {
			lines = append(lines, line)
		}
	}
	if more := len(lines) - shownIncidents; more > 0 {
		return append(lines[:shownIncidents], fmt.Sprintf("and %d more", more))
	}
	return lines
}

const sourceEntries = "source"

// sourceProblem is why a poller hears nothing. Silence would pass for good news.
type sourceProblem struct {
	Source Source    `json:"source"`
	Server string    `json:"server"`
	Text   string    `json:"text"`
	Since  time.Time `json:"since"`
}

// Polled records for status how the last poll of a source went.
func (n *Notifier) Polled(ctx context.Context, source Source, server string, failure error) error {
	id := string(source) + " " + server
	return n.store.Update(ctx, func(tx *store.Tx) {
		if failure == nil {
			tx.Delete(sourceEntries, id)
			return
		}
		p := sourceProblem{source, server, clean(failure.Error(), maxQuote), time.Now()}
		if earlier := store.Entry[sourceProblem](tx, sourceEntries, id); earlier != nil {
			p.Since = earlier.Since
		}
		tx.Put(sourceEntries, id, time.Now().Add(24*time.Hour), p)
	})
}
