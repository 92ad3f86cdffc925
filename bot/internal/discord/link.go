package discord

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

// maxSilence is two missed heartbeat acks. The library would wait for five.
const maxSilence = 90 * time.Second

// link is the TCP connection under a session. Holding it lets us end a
// connection, and see it end, whatever state the library is in.
type link struct {
	net.Conn
	ctx         context.Context
	end         context.CancelFunc
	ready       chan struct{}
	becomeReady func()
	open        atomic.Bool
	writes      *rate.Limiter
}

func newLink(ctx context.Context) *link {
	l := &link{ready: make(chan struct{}), writes: rate.NewLimiter(rate.Every(5*time.Second), 4)}
	l.ctx, l.end = context.WithCancel(ctx)
	l.becomeReady = sync.OnceFunc(func() { close(l.ready) })
	return l
}

func (l *link) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	l.Conn = conn
	context.AfterFunc(l.ctx, func() { conn.Close() })
	return l, nil
}

func (l *link) Read(data []byte) (int, error) {
	if err := l.SetReadDeadline(time.Now().Add(maxSilence)); err != nil {
		return 0, err
	}
	n, err := l.Conn.Read(data)
	if err != nil {
		l.Conn.Close() // before the library says goodbye, which would rule out a Resume
	}
	return n, err
}

// Write ends a connection that talks too much. An open session sends only a
// heartbeat every 40 seconds, but the library answers each Invalid Session with
// an Identify at once, which can spend the day's budget in a minute.
func (l *link) Write(data []byte) (int, error) {
	if l.open.Load() && !l.writes.Allow() {
		l.end()
		return 0, net.ErrClosed
	}
	return l.Conn.Write(data)
}

func (l *link) Close() error {
	l.end()
	return nil
}
