package discord

import (
	"log/slog"
	"testing"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
	"github.com/sparkdiag/sparkdiag/bot/internal/chat/chattest"
	"github.com/sparkdiag/sparkdiag/bot/internal/chat/conformance"
	"github.com/sparkdiag/sparkdiag/bot/internal/discord/discordtest"
)

func configFor(fake chattest.Fake) Config {
	return Config{Token: fake.Settings()["token"], APIURL: fake.Settings()["api_url"]}
}

func newPlatform(t *testing.T, config Config) *Platform {
	t.Helper()
	p, err := New(config, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

var adapter = conformance.Adapter{
	NewFake:     func(t *testing.T) chattest.Fake { return discordtest.New(t) },
	NewPlatform: func(t *testing.T, fake chattest.Fake) chat.Platform { return newPlatform(t, configFor(fake)) },
}

func TestConforms(t *testing.T)      { adapter.Conform(t) }
func TestGoldenPayload(t *testing.T) { adapter.Golden(t) }
