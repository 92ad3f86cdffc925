package eventlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// batchBytes is small enough to stay in a core's cache between
	// decompression and decoding.
	batchBytes = 256 << 10
	// More decoders than this only wait for the decompressor.
	maxDecoders = 4
	// maxBytesInFlight keeps a run of huge plan events from being held all at once.
	maxBytesInFlight = 16 << 20
)

// batch is a run of whole lines, and then their events.
type batch struct {
	text    []byte
	decoder decoder
	decoded chan error

	events []event
	// good counts the lines that are events, needed or not.
	good, bad int
	// cut says that the text ends in the middle of an event.
	cut bool
}

func (b *batch) weight() int64 { return min(int64(len(b.text)), maxBytesInFlight) }

func (b *batch) decode() {
	b.decoder.reset()
	clear(b.events)
	b.events, b.good, b.bad, b.cut = b.events[:0], 0, 0, false
	for raw := range bytes.Lines(b.text) {
		line := bytes.TrimSpace(raw)
		if len(line) == 0 {
			continue
		}
		switch e, err := b.decoder.decode(line); {
		case err == nil:
			b.good++
			if e != nil {
				b.events = append(b.events, e)
			}
		case raw[len(raw)-1] != '\n':
			b.cut = true
		default:
			b.bad++
		}
	}
}

var errCrashed = errors.New("reading it crashed, which is a bug in sparkdiag")

// guarded turns a panic into an error. On a goroutine of its own, no caller
// could stop one odd log from ending the whole bot.
func guarded(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errCrashed, cause)
		}
	}()
	return work()
}

// decodeLines hands the batches of a stream to apply, in order. It reads on the
// caller's goroutine, while others decode and apply. What was read before an
// error is still applied.
func decodeLines(ctx context.Context, text io.Reader, maxLine int, apply func(*batch) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	decoders := min(runtime.GOMAXPROCS(0), maxDecoders)
	inFlight := 4 * decoders
	free, undecoded, ordered := make(chan *batch, inFlight), make(chan *batch, inFlight), make(chan *batch, inFlight)
	for range inFlight {
		free <- &batch{decoded: make(chan error, 1)}
	}

	room := semaphore.NewWeighted(maxBytesInFlight)

	var workers sync.WaitGroup
	for range decoders {
		workers.Go(func() {
			for b := range undecoded {
				b.decoded <- guarded(func() error { b.decode(); return nil })
			}
		})
	}
	workers.Go(func() {
		for b := range ordered {
			err := <-b.decoded
			if err == nil && ctx.Err() == nil {
				err = guarded(func() error { return apply(b) })
			}
			if err != nil {
				stop(err)
			}
			room.Release(b.weight())
			if cap(b.text) > 4*batchBytes {
				*b = batch{decoded: b.decoded}
			}
			free <- b
		}
	})

	lines := lineReader{source: text, maxLine: maxLine}
	var err error
	for err == nil && ctx.Err() == nil {
		b := <-free
		b.text, err = lines.next(b.text)
		if room.Acquire(ctx, b.weight()) != nil {
			break
		}
		undecoded <- b
		ordered <- b
	}
	close(undecoded)
	close(ordered)
	workers.Wait()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

var errLongLine = errors.New("line too long")

type lineReader struct {
	source  io.Reader
	maxLine int
	// rest is the unfinished line that followed the last batch.
	rest []byte
}

// next fills buf with whole lines. With an error it returns all that is left.
func (l *lineReader) next(buf []byte) ([]byte, error) {
	buf = append(slices.Grow(buf[:0], batchBytes), l.rest...)
	for {
		if len(buf) == cap(buf) {
			buf = append(make([]byte, 0, min(2*len(buf), l.maxLine+batchBytes)), buf...)
		}
		start := len(buf)
		n, err := fill(l.source, buf[start:min(cap(buf), start+batchBytes)])
		buf = buf[:start+n]
		firstLine := len(buf)
		if i := bytes.IndexByte(buf[start:], '\n'); i >= 0 {
			firstLine = start + i
		}
		switch {
		case firstLine > l.maxLine:
			return nil, errLongLine
		case err != nil:
			return buf, err
		case firstLine < len(buf):
			end := bytes.LastIndexByte(buf, '\n') + 1
			l.rest = append(l.rest[:0], buf[end:]...)
			return buf[:end], nil
		}
	}
}

// fill differs from io.ReadFull in keeping a clean end apart from a
// decompressor's io.ErrUnexpectedEOF.
func fill(r io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var read int
		read, err = r.Read(buf[n:])
		n += read
	}
	return n, err
}
