package bot

import (
	"fmt"
	"log/slog"
	"net/http"
)

func (s *service) addHealth() {
	s.routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	s.routes.HandleFunc("GET /readyz", s.ready)
}

// ready needs only the store. A replica that has lost chat must go on taking
// webhooks, which wait in the outbox, so that is reported and not failed.
func (s *service) ready(w http.ResponseWriter, r *http.Request) {
	if err := s.store.Ping(r.Context()); err != nil {
		slog.Warn("the store does not answer", "error", err)
		http.Error(w, "the store does not answer", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
	for _, platform := range s.platforms {
		if !platform.Connected() {
			fmt.Fprintln(w, platform.Name(), "is not connected")
		}
	}
}
