package wire

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
)

const (
	// maxPause is the longest rate limit that is waited out.
	maxPause = 30 * time.Second
	// maxRefusals is how often in a row one call may be told to wait.
	maxRefusals = 5
)

// Gate lets the calls that share a rate limit through one at a time, so that a
// burst meets the limit once and not once per caller. The zero value is ready.
type Gate struct {
	mu    sync.Mutex
	lanes map[string]*lane
}

type lane struct {
	turn  chan struct{}
	users int       // guarded by Gate.mu
	opens time.Time // guarded by turn
}

// Do runs call in its turn, and again after a short *chat.RateLimitError. Call
// returns how long the next caller must pause, if the platform said so.
func (g *Gate) Do(ctx context.Context, key string, call func() (time.Duration, error)) error {
	l := g.join(key)
	defer g.leave(key, l)
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for refusals := 1; ; refusals++ {
		if err := Pause(ctx, time.Until(l.opens)); err != nil {
			return err
		}
		pause, err := call()
		limit, limited := errors.AsType[*chat.RateLimitError](err)
		if limited {
			pause = limit.RetryAfter
		}
		l.opens = time.Now().Add(pause)
		if !limited || refusals == maxRefusals {
			return err
		}
	}
}

func (g *Gate) join(key string) *lane {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lanes == nil {
		g.lanes = map[string]*lane{}
	}
	if g.lanes[key] == nil {
		g.lanes[key] = &lane{turn: make(chan struct{}, 1)}
	}
	g.lanes[key].users++
	return g.lanes[key]
}

// leave frees an idle lane once its pause is over: there is one for every thread.
func (g *Gate) leave(key string, l *lane) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if l.users == 1 && time.Until(l.opens) > 0 {
		time.AfterFunc(time.Until(l.opens), func() { g.leave(key, l) })
		return
	}
	if l.users--; l.users == 0 {
		delete(g.lanes, key)
	}
}

// Pause waits out a rate limit, or returns a *chat.RateLimitError at once if
// it is long or would outlast ctx.
func Pause(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	if deadline, ok := ctx.Deadline(); d > maxPause || ok && d > time.Until(deadline) {
		return &chat.RateLimitError{RetryAfter: d}
	}
	return Sleep(ctx, d)
}

// Sleep waits for d, or fails when ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
