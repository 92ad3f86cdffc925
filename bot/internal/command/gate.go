package command

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/patrickmn/go-cache"
	"golang.org/x/time/rate"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
)

// Limits bounds the work that chat can ask for. Zero means the default.
type Limits struct {
	// PerUserPerMinute may all be spent at once. The default is well above a
	// person clicking through a guide.
	PerUserPerMinute int `mapstructure:"commands_per_user_per_minute"`
	// InFlight counts commands that are being answered or wait for a load.
	InFlight int `mapstructure:"commands_in_flight"`
}

const (
	defaultPerUserPerMinute = 60
	defaultInFlight         = 500
)

type gate struct {
	perMinute int
	inFlight  chan struct{}

	mu    sync.Mutex
	users *cache.Cache
}

func newGate(limits Limits) (*gate, error) {
	if limits.PerUserPerMinute < 0 || limits.InFlight < 0 {
		return nil, errors.New("limits: use numbers of 1 or more")
	}
	return &gate{
		perMinute: cmp.Or(limits.PerUserPerMinute, defaultPerUserPerMinute),
		inFlight:  make(chan struct{}, cmp.Or(limits.InFlight, defaultInFlight)),
		// After a quiet minute a person's allowance is full again, so it can be forgotten.
		users: cache.New(time.Minute, 0),
	}, nil
}

func (g *gate) enter(e chat.Event) (leave func(), err error) {
	if e.Platform != chat.Console && !g.allowance(e.Platform+" "+e.User.ID).Allow() {
		return nil, errors.New("you are sending commands faster than I take them; wait a few seconds and ask again")
	}
	select {
	case g.inFlight <- struct{}{}:
		return func() { <-g.inFlight }, nil
	default:
		return nil, errors.New("I am busy with other people's questions; ask again in a minute")
	}
}

func (g *gate) allowance(user string) *rate.Limiter {
	g.mu.Lock()
	defer g.mu.Unlock()
	limiter, known := g.users.Get(user)
	if !known {
		g.users.DeleteExpired()
		limiter = rate.NewLimiter(rate.Limit(g.perMinute)/60, g.perMinute)
	}
	g.users.SetDefault(user, limiter)
	return limiter.(*rate.Limiter)
}
