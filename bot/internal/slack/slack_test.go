package slack

import (
	"log/slog"
	"net/http/httptest"
	"testing"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
	"github.com/sparkdiag/sparkdiag/bot/internal/chat/chattest"
	"github.com/sparkdiag/sparkdiag/bot/internal/chat/conformance"
	"github.com/sparkdiag/sparkdiag/bot/internal/slack/slacktest"
)

func configFor(fake chattest.Fake) Config {
	s := fake.Settings()
	return Config{BotToken: s["bot_token"], AppToken: s["app_token"], SigningSecret: s["signing_secret"], APIURL: s["api_url"]}
}

func newPlatform(t *testing.T, config Config) *Platform {
	t.Helper()
	p, err := New(config, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

var socketMode = conformance.Adapter{
	NewFake:     func(t *testing.T) chattest.Fake { return slacktest.New(t) },
	NewPlatform: func(t *testing.T, fake chattest.Fake) chat.Platform { return newPlatform(t, configFor(fake)) },
}

var httpMode = conformance.Adapter{
	NewFake: func(t *testing.T) chattest.Fake { return slacktest.NewHTTP(t) },
	NewPlatform: func(t *testing.T, fake chattest.Fake) chat.Platform {
		p := newPlatform(t, configFor(fake))
		server := httptest.NewServer(p.Handler())
		t.Cleanup(server.Close)
		fake.(*slacktest.Server).SetRequestURL(server.URL + "/slack/events")
		return p
	},
}

func TestSocketModeConforms(t *testing.T) { socketMode.Conform(t) }
func TestHTTPModeConforms(t *testing.T)   { httpMode.Conform(t) }
func TestGoldenPayload(t *testing.T)      { socketMode.Golden(t) }
