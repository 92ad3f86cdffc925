package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
	"github.com/sparkdiag/sparkdiag/bot/internal/store"
	"github.com/sparkdiag/sparkdiag/bot/internal/view"
)

const (
	sendTimeout = time.Minute
	// sendGrace is how long a send may go on after a shutdown has begun.
	sendGrace      = 5 * time.Second
	longestBackoff = 30 * time.Second

	problemEntries = "problem"
	problemLife    = 7 * 24 * time.Hour
)

// action is one kind of call to a platform.
type action int

const (
	postHead action = iota
	editHead
	openThread
	postReply
)

// step is the next call that a notice needs.
type step struct {
	action  action
	notice  *notice
	message chat.Message
	// shown is the digest of a head, and number is a reply's.
	shown  string
	number int
}

// result is what a call gave.
type result struct {
	ref    chat.Ref
	thread chat.Place
	err    error
}

// problem is why a channel last could not be written to.
type problem struct {
	Channel store.Channel `json:"channel"`
	Text    string        `json:"text"`
	At      time.Time     `json:"at"`
	Refused bool          `json:"refused,omitempty"`
}

// deliver takes a channel's due steps in order, until none is left.
func (n *Notifier) deliver(ctx context.Context, channel store.Channel, to chat.Sender) {
	retry := backoff.NewExponentialBackOff()
	retry.MaxInterval = longestBackoff
	for ctx.Err() == nil {
		var next *step
		var idle bool
		err := n.store.Update(ctx, func(tx *store.Tx) {
			due := store.NextDue[notice](tx, channel)
			if idle = due == nil; !idle {
				next = n.newUpdate(tx).plan(due)
			}
		})
		if err == nil && idle {
			return
		}
		if err == nil && next != nil {
			err = n.perform(ctx, next, to)
		}
		if err == nil {
			retry.Reset()
			continue
		}
		wait := retry.NextBackOff()
		if limit, ok := errors.AsType[*chat.RateLimitError](err); ok {
			wait = max(wait, limit.RetryAfter)
		}
		if ctx.Err() == nil {
			slog.Warn("delivery will be tried again", "platform", channel.Platform, "channel", channel.ID, "in", wait.Round(time.Millisecond), "error", err)
		}
		sleep(ctx, wait)
	}
}

// plan returns the next step for a due notice. With nil it has changed the
// outbox instead, and the channel should be looked at afresh.
func (u *update) plan(t *notice) *step {
	if t.held() {
		u.place(t)
		return nil
	}
	muted := u.muted(t)
	if muted && t.Ref == nil {
		u.drop(t)
		return nil
	}
	var m chat.Message
	var again time.Time
	if t.Kind == storm {
		m, again = u.review(t)
	} else {
		m = head(t)
	}
	if muted {
		// An edit disturbs nobody, so the first message stays true.
		u.tx.DeleteReplies(t.ID, t.Replies)
	}
	packed, _ := json.Marshal(pack(m)) // It holds only strings, numbers and bytes.
	next := &step{notice: t, message: m, shown: digest(string(packed))}
	waiting := store.NextReply[reply](u.tx, t.ID)
	switch {
	case t.Ref == nil:
		next.action, next.message.Key = postHead, fmt.Sprintf("%s-%t", t.ID, t.Reposted)
	case t.Shown != next.shown && (waiting == nil || t.Kind != storm):
		next.action = editHead
	case waiting != nil && t.Thread == nil:
		next.action = openThread
	case waiting != nil:
		next.action, next.message, next.number = postReply, waiting.Message.unpack(), waiting.Number
		next.message.Key = fmt.Sprintf("%s-%d", t.ID, waiting.Number)
	default:
		next, t.Due = nil, again
	}
	u.save(t)
	return next
}

// drop gives up on a notice that has no message.
func (u *update) drop(t *notice) {
	t.Dropped, t.Due = true, time.Time{}
	u.tx.DeleteReplies(t.ID, t.Replies)
	u.save(t)
	if t.Kind != storm {
		return
	}
	// Their next failures must not join incidents that nobody has seen.
	for _, member := range store.InStorm[notice](u.tx, t.ID) {
		if !member.Own {
			u.drop(member)
		}
	}
}

// perform makes the call and records it. It returns an error if the step should be tried again.
func (n *Notifier) perform(ctx context.Context, s *step, to chat.Sender) error {
	// A send that is cut short may have arrived, and would then be repeated.
	call, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(sendGrace, cancel) })()

	got := s.call(call, to)
	refusal, refused := errors.AsType[*chat.RefusedError](got.err)
	if got.err == nil {
		n.sent.Add(1)
	} else {
		n.failed.Add(1)
	}
	channel := s.notice.Where.channel()
	if refused {
		slog.Error("a notification was refused", "platform", channel.Platform, "channel", channel.ID, "code", refusal.Code, "advice", refusal.Advice)
	}
	record := func(tx *store.Tx) {
		id := channel.Platform + " " + channel.ID
		if got.err != nil {
			tx.Put(problemEntries, id, time.Now().Add(problemLife), problem{channel, clean(got.err.Error(), maxQuote), time.Now(), refused})
		} else {
			tx.Delete(problemEntries, id)
		}
		if t := store.Notice[notice](tx, s.notice.ID); t != nil {
			n.newUpdate(tx).record(t, s, got, refused)
		}
	}
	// While the store is down, keep the result rather than send again.
	for n.store.Update(context.WithoutCancel(ctx), record) != nil {
		if !sleep(ctx, time.Second) {
			return ctx.Err()
		}
	}
	if refused {
		return nil
	}
	return got.err
}

func (s *step) call(ctx context.Context, to chat.Sender) (got result) {
	t := s.notice
	switch {
	case to == nil:
		got.err = &chat.RefusedError{Code: "not_configured", Advice: "Give sparkdiag a token for " + t.Where.Platform + "."}
	case s.action == postHead:
		got.ref, got.err = to.Post(ctx, t.Where.Place, s.message)
	case s.action == editHead:
		got.err = to.Edit(ctx, *t.Ref, s.message)
	case s.action == openThread:
		got.thread, got.err = to.Thread(ctx, *t.Ref, t.title())
	default:
		_, got.err = to.Post(ctx, *t.Thread, s.message)
	}
	return got
}

func (t *notice) title() string {
	switch t.Kind {
	case storm:
		return "Failures at " + clock(t.Opened)
	case note:
		return "Details"
	}
	return view.Name(t.Runs[0].name())
}

func (u *update) record(t *notice, s *step, got result, refused bool) {
	switch {
	case got.err != nil && !refused:
		// To the back of the queue, in case the fault lies with this one message.
		t.Due = u.now
	case s.action == postHead && refused:
		u.drop(t)
	case s.action == postHead:
		t.Ref, t.Shown = &got.ref, s.shown
		u.tx.Tag(t.ID, messageTag(t.Where.channel(), got.ref.ID))
	case s.action == editHead:
		t.Shown = s.shown
	case refused && !t.Reposted:
		// The message was deleted or its thread locked. What is still to be said needs a new one.
		t.Ref, t.Thread, t.Reposted = nil, nil, true
	case refused && s.action == openThread:
		t.Thread = &t.Where.Place
	case s.action == openThread:
		t.Thread = &got.thread
	default:
		u.tx.DeleteReplies(t.ID, s.number)
	}
	u.save(t)
}
