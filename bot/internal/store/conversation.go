package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// ClaimEvent reports whether the caller is the first to see the chat event id,
// among all replicas and restarts. Only the first answers it.
func (s *Store) ClaimEvent(ctx context.Context, id string) (first bool, err error) {
	first, err = claim(ctx, s.db, "chat "+id)
	if err != nil {
		return false, fmt.Errorf("claim a chat event: %w", err)
	}
	return first, nil
}

func claim(ctx context.Context, on executor, id string) (bool, error) {
	return changed(ctx, on, `INSERT INTO claims (id, saved_at) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id, now())
}

// Thread returns what was saved for a thread, or nil and version 0.
func (s *Store) Thread(ctx context.Context, platform, channel, thread string) (state []byte, version int64, err error) {
	err = s.db.QueryRowContext(ctx, `SELECT state, version FROM threads WHERE platform = $1 AND channel = $2 AND thread = $3`,
		platform, channel, thread).Scan(&state, &version)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, 0, fmt.Errorf("read a thread's state: %w", err)
	}
	return state, version, nil
}

// SaveThread saves state unless someone else has saved since Thread returned
// version. The saved state has version+1.
func (s *Store) SaveThread(ctx context.Context, platform, channel, thread string, state []byte, version int64) (saved bool, err error) {
	query := `UPDATE threads SET state = $4, version = $5 + 1, saved_at = $6
		WHERE platform = $1 AND channel = $2 AND thread = $3 AND version = $5`
	if version == 0 {
		query = `INSERT INTO threads (platform, channel, thread, state, version, saved_at)
			VALUES ($1, $2, $3, $4, $5 + 1, $6) ON CONFLICT DO NOTHING`
	}
	saved, err = changed(ctx, s.db, query, platform, channel, thread, state, version, now())
	if err != nil {
		return false, fmt.Errorf("save a thread's state: %w", err)
	}
	return saved, nil
}
