package store

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"
)

const (
	// leaseLife is the longest that the work stands still after a replica dies.
	leaseLife    = 10 * time.Second
	leaseRenewal = 2 * time.Second
)

// Lead runs work whenever this process holds the lease, which one process holds
// at a time, and returns when ctx ends. work must return once its context ends.
// The lease goes by each replica's own clock, so those must agree to a second or two.
func (s *Store) Lead(ctx context.Context, work func(context.Context)) {
	holder := rand.Text()
	// A SQLite file has one machine, where a new process means that the holder
	// died. If it did not, it finds the lease gone and stops.
	seize := !s.shared
	for ctx.Err() == nil {
		held, err := s.renew(ctx, holder, seize)
		switch {
		case err != nil:
			slog.Warn("cannot ask for the lease", "error", err)
		case held:
			slog.Info("this replica now polls and delivers")
			s.hold(ctx, holder, work)
		}
		seize = seize && err != nil
		select {
		case <-ctx.Done():
		case <-time.After(leaseRenewal):
		}
	}
}

// hold runs work until ctx ends or the lease is lost, and then hands the lease back.
func (s *Store) hold(ctx context.Context, holder string, work func(context.Context)) {
	term, end := context.WithCancel(ctx)
	defer end()
	// Cut off from the database, stop before another replica can begin.
	lapse := time.AfterFunc(leaseLife-leaseRenewal, end)
	defer lapse.Stop()
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(term)
	}()
	for {
		select {
		case <-done:
			s.release(ctx, holder)
			return
		case <-time.After(leaseRenewal):
		}
		// Renewal goes on while work winds down, so that a last send is not doubled.
		switch held, err := s.renew(ctx, holder, false); {
		case err != nil:
			slog.Warn("cannot renew the lease", "error", err)
		case held:
			lapse.Reset(leaseLife - leaseRenewal)
		default:
			slog.Warn("another replica has taken over polling and delivery")
			end()
		}
	}
}

func (s *Store) renew(ctx context.Context, holder string, seize bool) (bool, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseLife)
	defer cancel()
	return changed(ctx, s.db, `UPDATE lease SET holder = $1, expires_at = $2 WHERE holder = $1 OR expires_at <= $3 OR $4`,
		holder, now()+leaseLife.Milliseconds(), now(), seize)
}

func (s *Store) release(ctx context.Context, holder string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseRenewal)
	defer cancel()
	if _, err := s.db.ExecContext(ctx, `UPDATE lease SET expires_at = 0 WHERE holder = $1`, holder); err != nil {
		slog.Warn("cannot hand back the lease, so it will expire", "error", err)
	}
}
