package store

import (
	"context"
	"time"
)

const (
	// No source is read further back than a day, and chat redelivers within minutes.
	claimLife = 7 * 24 * time.Hour
	// rowLife lets a monthly job recover from last month's failure.
	rowLife = 35 * 24 * time.Hour
)

// Prune deletes what has expired or has long been untouched. Whatever still
// waits for delivery stays, however old.
func (s *Store) Prune(ctx context.Context) error {
	return s.Update(ctx, func(tx *Tx) {
		old := now() - rowLife.Milliseconds()
		tx.exec(`DELETE FROM claims WHERE saved_at < $1`, now()-claimLife.Milliseconds())
		tx.exec(`DELETE FROM entries WHERE expires_at > 0 AND expires_at <= $1`, now())
		tx.exec(`DELETE FROM threads WHERE saved_at < $1`, old)
		tx.exec(`DELETE FROM runs WHERE saved_at < $1 AND due_at = 0`, old)
		tx.exec(`DELETE FROM notices WHERE saved_at < $1 AND due_at = 0
			AND storm NOT IN (SELECT id FROM notices WHERE due_at > 0)`, old)
	})
}
