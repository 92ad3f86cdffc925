package slack

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/slack/slacktest"
)

// failing drops one request.
type failing struct {
	next      http.RoundTripper
	calls, at int
}

func (f *failing) RoundTrip(r *http.Request) (*http.Response, error) {
	if f.calls++; f.calls == f.at {
		return nil, errors.New("connection reset")
	}
	return f.next.RoundTrip(r)
}

func TestRequestsMustBeSigned(t *testing.T) {
	const (
		challenge = `{"type":"url_verification","challenge":"abc"}`
		command   = "command=%2Fsparkdiag&text=help"
	)
	now, huge := time.Now(), strings.Repeat("x", maxRequest+1)
	handler := newPlatform(t, configFor(slacktest.NewHTTP(t))).Handler()
	for name, c := range map[string]struct {
		body   string
		header http.Header
		status int
		answer string
	}{
		"challenge":          {challenge, slacktest.Sign(challenge, now), 200, "abc"},
		"unsigned challenge": {challenge, http.Header{}, 401, "signature"},
		"altered body":       {command + "x", slacktest.Sign(command, now), 401, "signature"},
		"replayed":           {command, slacktest.Sign(command, now.Add(-10*time.Minute)), 401, "signature"},
		"from the future":    {command, slacktest.Sign(command, now.Add(10*time.Minute)), 401, "signature"},
		"certificate probe":  {"ssl_check=1", http.Header{}, 200, ""},
		"too large":          {huge, slacktest.Sign(huge, now), 413, "1 MiB"},
		"no command":         {"a=b", slacktest.Sign("a=b", now), 400, "no command"},
		"not running":        {command, slacktest.Sign(command, now), 503, "starting"},
	} {
		request := httptest.NewRequest(http.MethodPost, "/slack/events", strings.NewReader(c.body))
		request.Header = c.header
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		if c.body == challenge {
			request.Header.Set("Content-Type", "application/json")
		}
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, request)
		if answer.Code != c.status || !strings.Contains(answer.Body.String(), c.answer) {
			t.Errorf("%s: got %d %q, want %d %q", name, answer.Code, answer.Body, c.status, c.answer)
		}
	}
}

func TestOnlySlackGetsResponses(t *testing.T) {
	p := newPlatform(t, Config{BotToken: "xoxb-1", AppToken: "xapp-1"})
	for address, want := range map[string]bool{
		"https://hooks.slack.com/commands/1": true, "http://hooks.slack.com/commands/1": false,
		"https://hooks.slack.com.example.com/": false, "https://notslack.com/": false, "": false,
	} {
		if p.api.owns(address) != want {
			t.Errorf("owns(%q) = %v", address, !want)
		}
	}
	if p.Handler() != nil {
		t.Error("Socket Mode has a handler")
	}
}
