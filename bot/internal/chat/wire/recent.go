package wire

import "sync"

const recentEntries = 1000

// Recent is a map that keeps at least its latest thousand entries and at most
// twice that. The zero value is ready, and safe for concurrent use.
type Recent[K comparable, V any] struct {
	mu         sync.Mutex
	young, old map[K]V
}

// Put stores a value.
func (r *Recent[K, V]) Put(key K, value V) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.young == nil || len(r.young) >= recentEntries {
		r.young, r.old = map[K]V{}, r.young
	}
	r.young[key] = value
}

// Get returns a value.
func (r *Recent[K, V]) Get(key K) (V, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.get(key)
}

// Take returns a value and forgets it.
func (r *Recent[K, V]) Take(key K) (V, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, ok := r.get(key)
	delete(r.young, key)
	delete(r.old, key)
	return value, ok
}

func (r *Recent[K, V]) get(key K) (V, bool) {
	value, ok := r.young[key]
	if !ok {
		value, ok = r.old[key]
	}
	return value, ok
}
