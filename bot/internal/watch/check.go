package watch

import (
	"context"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/notify"
)

// CheckYARN asks each ResourceManager what a poll would, and reports the
// result under its server's name. It records nothing.
func (p *Poller) CheckYARN(ctx context.Context, report func(server string, err error)) {
	for _, s := range p.sources {
		if s.kind == notify.YARN {
			_, err := s.list(ctx, time.Now())
			report(s.server, err)
		}
	}
}
