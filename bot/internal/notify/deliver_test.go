package notify

import (
	"errors"
	"testing"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
)

var twoChannels = []Route{{SlackChannel: "C1"}, {SlackChannel: "C2"}}

func TestAnOutageDelaysOnlyItsChannel(t *testing.T) {
	in(t, twoChannels, func(w *world) {
		w.chat.fail("C1", errors.New("503"))
		w.ended(broken, "app-1", "paths")
		w.wait(2 * time.Minute)
		healthy := w.heads("C2", 1)[0]
		w.expect(w.say(channel("C2"), "status"), "C1 is failing", "503", "1 to send")
		if counts, _ := w.Counts(w.Context()); counts.Failed < 5 || counts.Failed > 20 || counts.Pending != 1 {
			w.Errorf("after 105 s of backing off: %+v", counts)
		}
		w.chat.fail("C1", nil)
		w.wait(time.Minute)
		if w.thread(w.only()) != w.thread(healthy) {
			w.Errorf("the late thread differs:\n%s", w.thread(w.only()))
		}
		w.expect(w.say(channel("C2"), "status"), "!failing", "0 to send")
	})
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	in(t, everything, func(w *world) {
		w.chat.fail("C1", &chat.RateLimitError{RetryAfter: 100 * time.Second})
		w.hook(Event{Name: "paths"})
		w.settle()
		w.chat.fail("C1", nil)
		w.wait(90 * time.Second)
		w.heads("C1", 0)
		w.wait(10 * time.Second)
		w.only()
	})
}

func TestARefusalIsShownAndBlocksNothing(t *testing.T) {
	in(t, twoChannels, func(w *world) {
		w.chat.fail("C1", &chat.RefusedError{Code: "is_archived", Advice: "Unarchive it."})
		w.ended(broken, "app-1", "paths")
		w.wait(time.Minute)
		w.heads("C2", 1)
		w.expect(w.say(channel("C2"), "status"), "C1 was refused", "is_archived: Unarchive it.", "0 to send")
		if w.chat.calls != 1 {
			w.Errorf("a refused post was tried %d times", w.chat.calls)
		}
		w.chat.fail("C1", nil)
		w.ended(broken, "app-2", "paths")
		w.settle()
		w.expect(w.only(), "app-2")
	})
}

func TestADeletedMessageIsPostedAnew(t *testing.T) {
	in(t, everything, func(w *world) {
		w.ended(broken, "app-1", "paths")
		w.settle()
		w.chat.fail(w.only().ref.ID, &chat.RefusedError{Code: "message_not_found"})
		w.ended(broken, "app-2", "paths")
		w.settle()
		heads := w.heads("C1", 2)
		w.expect(w.thread(heads[1]), "Failed again: app-2")
		if heads[0].Key == heads[1].Key {
			w.Error("a platform would drop the new message as a repeat")
		}
	})
}

func TestAWatchOnAPlatformThatIsGone(t *testing.T) {
	in(t, nil, func(w *world) {
		_, err := w.Watch(w.Context(), chat.Event{Platform: "discord", Place: channel("7")}, "*")
		w.must(err)
		w.hook(Event{Name: "paths"})
		w.settle()
		w.expect(w.say(channel("C1"), "status"), "not_configured", "0 to send")
	})
}
