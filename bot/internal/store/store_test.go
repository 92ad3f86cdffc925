package store

import (
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sparkdiag/sparkdiag/bot/internal/store/storetest"
)

// Each case gets two handles on one new database, as two replicas would have.
var cases = map[string]func(t *testing.T, a, b *Store){
	"a chat event is claimed once":  testClaimEvent,
	"a stale thread is not written": testThread,
	"updates take turns":            testTurns,
	"the outbox finds its rows":     testOutbox,
	"old rows are pruned":           testPrune,
	"one replica has the lease":     testLease,
}

func TestSQLite(t *testing.T) {
	runCases(t, func(t testing.TB) string { return filepath.Join(t.TempDir(), "a b?#%.db") })
}

func TestRealPostgres(t *testing.T) { runCases(t, storetest.Postgres) }

func runCases(t *testing.T, newDSN func(testing.TB) string) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			dsn := newDSN(t)
			test(t, open(t, dsn), open(t, dsn))
		})
	}
}

func open(t *testing.T, dsn string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

// winners counts how many of ten simultaneous tries succeed.
func winners(t *testing.T, a, b *Store, try func(*Store) (bool, error)) int {
	var won atomic.Int32
	var wg sync.WaitGroup
	for i := range 10 {
		wg.Go(func() {
			ok, err := try([]*Store{a, b}[i%2])
			if err != nil {
				t.Error(err)
			}
			if ok {
				won.Add(1)
			}
		})
	}
	wg.Wait()
	return int(won.Load())
}

func testClaimEvent(t *testing.T, a, b *Store) {
	for _, id := range []string{"Ev1", "Ev2"} {
		if n := winners(t, a, b, func(s *Store) (bool, error) { return s.ClaimEvent(t.Context(), id) }); n != 1 {
			t.Errorf("%s was claimed %d times", id, n)
		}
	}
}

func testThread(t *testing.T, a, b *Store) {
	ctx := t.Context()
	if state, version, err := a.Thread(ctx, "slack", "C1", "1.2"); state != nil || version != 0 || err != nil {
		t.Fatalf("absent thread = %q, %d, %v", state, version, err)
	}
	for version, want := range []string{"007", "\x00\xff"} {
		n := winners(t, a, b, func(s *Store) (bool, error) {
			return s.SaveThread(ctx, "slack", "C1", "1.2", []byte(want), int64(version))
		})
		state, got, err := b.Thread(ctx, "slack", "C1", "1.2")
		if n != 1 || string(state) != want || got != int64(version)+1 || err != nil {
			t.Fatalf("%d saves over version %d left %q, %d, %v", n, version, state, got, err)
		}
	}
	if state, _, _ := a.Thread(ctx, "discord", "C1", "1.2"); state != nil {
		t.Errorf("another platform's thread = %q", state)
	}
}
