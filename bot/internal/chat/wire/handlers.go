package wire

import (
	"log/slog"
	"runtime/debug"
	"sync"
)

// Handlers runs each event's work in its own goroutine.
type Handlers struct {
	Log *slog.Logger

	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

// Go starts work, unless Close has been called. A panic costs only that work.
func (h *Handlers) Go(work func()) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return false
	}
	h.running.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				h.Log.Error("panic while handling an event", "panic", cause, "stack", string(debug.Stack()))
			}
		}()
		work()
	})
	return true
}

// Close refuses new work and waits for the rest.
func (h *Handlers) Close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	h.running.Wait()
}
