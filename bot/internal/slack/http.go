package slack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	slackgo "github.com/slack-go/slack"
)

// maxRequest is far above a click's payload, which repeats the whole message.
const maxRequest = 1 << 20

func (p *Platform) serveHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "Slack sends POST requests here.", http.StatusMethodNotAllowed)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, "The body is over 1 MiB.", http.StatusRequestEntityTooLarge)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	if err != nil || r.ParseForm() != nil {
		http.Error(w, "The body is unreadable.", http.StatusBadRequest)
		return
	}
	// Slack's certificate probe asks for nothing, and need not be signed.
	if r.PostForm.Get("ssl_check") == "1" {
		return
	}
	if err := verify(r.Header, body, p.config.SigningSecret); err != nil {
		p.log.Warn("refused a request; check slack.signing_secret and the clock", "error", err)
		http.Error(w, "The signature is missing, wrong or too old.", http.StatusUnauthorized)
		return
	}

	var work func(context.Context, *listener)
	switch {
	case strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		var probe struct{ Type, Challenge string }
		if json.Unmarshal(body, &probe) == nil && probe.Type == "url_verification" {
			w.Header().Set("Content-Type", "text/plain")
			_, _ = io.WriteString(w, probe.Challenge)
			return
		}
		work = func(ctx context.Context, l *listener) { decode(ctx, l, body, l.message) }
	case r.PostForm.Has("payload"):
		payload := []byte(r.PostForm.Get("payload"))
		work = func(ctx context.Context, l *listener) { decode(ctx, l, payload, l.interaction) }
	default:
		command, err := slackgo.SlashCommandParse(r)
		if err != nil || command.Command == "" {
			http.Error(w, "This is no command, event or interaction.", http.StatusBadRequest)
			return
		}
		work = func(ctx context.Context, l *listener) { l.command(ctx, command) }
	}

	acked := make(chan struct{})
	defer close(acked)
	l, ctx := p.listener.Load(), r.Context()
	if l == nil || !l.handlers.Go(func() { <-acked; work(context.WithoutCancel(ctx), l) }) {
		http.Error(w, "The bot is starting or stopping.", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Length", "0")
	_ = http.NewResponseController(w).Flush()
}

func verify(header http.Header, body []byte, secret string) error {
	verifier, err := slackgo.NewSecretsVerifier(header, secret)
	if err != nil {
		return err
	}
	if _, err := verifier.Write(body); err != nil {
		return err
	}
	return verifier.Ensure()
}
