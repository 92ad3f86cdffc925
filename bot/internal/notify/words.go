package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
	"github.com/sparkdiag/sparkdiag/bot/internal/view"
)

// head is an incident's or a note's message as it should read now.
func head(t *notice) chat.Message {
	if t.Kind == note {
		return t.Summary.unpack()
	}
	m := reported(&t.Runs[0].run)
	if t.Summary != nil {
		m = t.Summary.unpack()
	}
	var state []string
	if t.Count > 1 {
		state = append(state, fmt.Sprintf("This has happened %d times, last at %s; see the thread.", t.Count, clock(t.last().At)))
	}
	if !t.Resolved.IsZero() {
		state = append(state, "The alert resolved at "+clock(t.Resolved)+".")
	}
	if t.Ack != nil {
		state = append(state, t.Ack.String())
	}
	if len(state) > 0 {
		m.Blocks = append(m.Blocks, chat.Line{{Text: strings.Join(state, " ")}})
	}
	if t.Recovery != nil {
		m.Blocks = slices.Insert(m.Blocks, 0, chat.Block(recoveredLine(t)))
		return m
	}
	m.Buttons = slices.Concat(incidentButtons(t, "Mute this job for an hour"), m.Buttons)
	// Somebody stopped the run on purpose, which is no reason to wake anyone.
	if t.Count > 1 || t.last().Cause.Class != "cancelled" {
		m.Mention = t.Mention
	}
	return m
}

func incidentButtons(t *notice, muteLabel string) []chat.Button {
	mute := chat.Button{Label: muteLabel, Command: "mute " + noticePrefix + t.ID + " 1h"}
	if t.Ack != nil {
		return []chat.Button{mute}
	}
	return []chat.Button{{Label: "Acknowledge", Command: "ack " + noticePrefix + t.ID, Primary: true}, mute}
}

func (a *ack) String() string { return fmt.Sprintf("Acknowledged by %s at %s.", a.By, clock(a.At)) }

func recoveredLine(t *notice) chat.Line {
	label := "Recovered:"
	if t.Kind == troubled {
		label = "Over:"
	}
	return chat.Line{{Text: label, Style: chat.Bold}, {Text: " " + t.Recovery.Text + "."}}
}

// reported says what is known of a failure where no log explains it.
func reported(r *run) chat.Message {
	m := chat.Message{Blocks: []chat.Block{headline(r)}, Buttons: reportLink(r)}
	m.Blocks = append(m.Blocks, reportedCause(r)...)
	if r.Cause.Next != "" {
		m.Blocks = append(m.Blocks, view.Labelled("Next:", strings.TrimSpace(view.Sentence(r.Cause.Next)+" "+r.Cause.Rerun)))
	}
	basis := "Reported by " + sources(r) + ". "
	switch {
	case r.outcome() == Silent:
		basis = "Inferred: its log has no end and has stopped growing, as when the driver is killed. " +
			"A very long task looks the same, so check with the cluster manager before you rerun."
	case r.Reported == "":
		basis = "Inferred from its event log."
	case r.Read && r.Listed != Ended:
		basis += "Its event log has no end and shows no failure, as when the driver is killed. Look in the driver's own log."
	case r.Read:
		basis += "Its event log shows no failure, so look in the driver's own log; `explain` reads an error from there."
	case r.AppID == "":
		basis += "It names no application, so I can add a diagnosis only if polling finds the run."
	case r.Unread != "":
		basis += unread(r)
	case r.awaited():
		basis += "I will add the diagnosis when I can read its event log."
	}
	m.Blocks = append(m.Blocks, view.Line(strings.TrimSpace(basis)))
	return m
}

func reportedCause(r *run) []chat.Block {
	var blocks []chat.Block
	if r.Cause.Next != "" {
		blocks = append(blocks, view.Heading("Likely: "+view.Sentence(r.Cause.Title)))
	}
	if r.Quote != "" {
		blocks = append(blocks, chat.Line{{Text: "The report says: "}, {Text: r.Quote, Style: chat.Mono}})
	}
	return blocks
}

func unread(r *run) string {
	return fmt.Sprintf("There is no diagnosis of %s: %s.", r.AppID, strings.TrimSuffix(r.Unread, "."))
}

func headline(r *run) chat.Line {
	what := "failed at"
	switch r.outcome() {
	case Killed:
		what = "was killed at"
	case Silent:
		what = "may have been killed: it has written nothing since"
	case Succeeded:
		what = "succeeded at"
	}
	line := chat.Line{{Text: fmt.Sprintf("%s %s %s", view.Name(r.name()), what, clock(r.At)), Style: chat.Bold}}
	var facts []string
	if r.AppID != "" && len(r.Names) > 0 {
		facts = append(facts, r.AppID)
	}
	if r.Attempt != "" && r.Attempt != "1" {
		facts = append(facts, "attempt "+r.Attempt)
	}
	if r.Queue != "" {
		facts = append(facts, "queue "+view.Name(r.Queue))
	}
	if len(facts) > 0 {
		line = append(line, chat.Span{Text: " (" + strings.Join(facts, ", ") + ")"})
	}
	return line
}

// again tells the thread of a further run. Its diagnosis follows only if it differs.
func again(t *notice, r *run) chat.Message {
	what := map[kind]string{failure: "Failed again:", slow: "Slow again:", critical: "Found again:"}[t.Kind]
	m := chat.Message{Buttons: reportLink(r), Blocks: []chat.Block{chat.Line{
		{Text: what, Style: chat.Bold},
		{Text: fmt.Sprintf(" %s, at %s. That makes %d.", runLabel(r), clock(r.At), t.Count+1)},
	}}}
	if r.outcome() == Silent {
		m.Blocks[0] = headline(r)
	}
	if !r.Read {
		m.Blocks = append(m.Blocks, reportedCause(r)...)
	}
	if r.AppID != "" {
		m.Buttons = append(view.Command("Diagnose", "diagnose", r.AppID), m.Buttons...)
	}
	return m
}

func reportLink(r *run) []chat.Button {
	if r.URL == "" {
		return nil
	}
	return []chat.Button{{Label: "Open the report", URL: r.URL}}
}

func sources(r *run) string {
	names := make([]string, len(r.Sources))
	for i, source := range r.Sources {
		names[i] = string(source)
	}
	return strings.Join(names, " and ")
}

func runLabel(r *run) string { return cmp.Or(r.AppID, view.Name(r.name())) }

func clock(t time.Time) string { return t.UTC().Format("2 Jan 15:04 MST") }

// period words a length of time that someone chose, such as 30m or 2h.
func period(d time.Duration) string {
	text := d.Round(time.Second).String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
