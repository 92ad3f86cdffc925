package triage

import (
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// An older reading would say little about whether a task is moving now.
const readingLife = 15 * time.Minute

type readings struct{ earlier, latest *spark.Run }

// readingBefore notes a reading of a live application and returns the one
// before it, or nil. A live UI serves one application, so one pair is kept for
// each server.
func (c *runCache) readingBefore(run *spark.Run) *spark.Run {
	if run == nil || !run.Live {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	key := "readings " + run.App.Server
	kept, _ := c.Get(key)
	pair, _ := kept.(readings)
	if pair.latest == nil || run.ReadAt.After(pair.latest.ReadAt) {
		pair = readings{pair.latest, run}
		c.Set(key, pair, readingLife)
	}
	if pair.earlier == nil || !pair.earlier.ReadAt.Before(run.ReadAt) {
		return nil
	}
	return pair.earlier
}
