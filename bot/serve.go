package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
	"github.com/sparkdiag/sparkdiag/bot/internal/command"
	"github.com/sparkdiag/sparkdiag/bot/internal/discord"
	"github.com/sparkdiag/sparkdiag/bot/internal/notify"
	"github.com/sparkdiag/sparkdiag/bot/internal/slack"
	"github.com/sparkdiag/sparkdiag/bot/internal/store"
	"github.com/sparkdiag/sparkdiag/bot/internal/triage"
)

const (
	defaultStore = "sparkdiag.db"
	// Kubernetes kills a pod 30 s after asking it to stop. Answers get this
	// long to finish, which leaves time to tell the rest to ask again.
	shutdownGrace  = 20 * time.Second
	requestTimeout = 30 * time.Second
)

// service is the running bot's parts.
type service struct {
	triage    *triage.Triage
	store     *store.Store
	commands  *command.Handler
	notifier  *notify.Notifier
	platforms []chat.Platform
	routes    *http.ServeMux
	// workers run until their context ends. An error from one stops the bot.
	workers []func(context.Context) error
}

// Serve runs the bot on Slack and Discord, with its watchers and HTTP routes,
// until ctx ends.
func Serve(ctx context.Context, config Config) error {
	s := &service{routes: http.NewServeMux()}
	var err error
	if s.triage, err = config.triage(""); err != nil {
		return err
	}
	if err := s.addPlatforms(config); err != nil {
		return err
	}
	if s.store, err = store.Open(ctx, cmp.Or(config.Store, defaultStore)); err != nil {
		return err
	}
	defer s.store.Close()
	if s.commands, err = command.New(s.triage, s.store, config.Limits); err != nil {
		return err
	}
	if err := s.addNotices(config); err != nil {
		return err
	}
	s.addHealth()
	return s.run(ctx, config.Listen)
}

func (s *service) addPlatforms(config Config) error {
	if config.Slack.Enabled() {
		platform, err := slack.New(config.Slack, slog.Default())
		if err != nil {
			return err
		}
		if handler := platform.Handler(); handler != nil {
			s.routes.Handle("/slack/", handler)
		}
		s.platforms = append(s.platforms, platform)
	}
	if config.Discord.Enabled() {
		platform, err := discord.New(config.Discord, slog.Default())
		if err != nil {
			return err
		}
		s.platforms = append(s.platforms, platform)
	}
	if len(s.platforms) == 0 {
		return errors.New("no chat platform is configured: set slack.bot_token and slack.app_token, or discord.token. `sparkdiag chat` runs the bot in the terminal")
	}
	return nil
}

func (s *service) run(ctx context.Context, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("%w; set listen to a free address", err)
	}
	slog.Info("serving", "listen", listener.Addr().String(), "servers", s.triage.Servers())
	group, ctx := errgroup.WithContext(ctx)

	// Work that has begun outlives ctx by the grace period.
	grace, endGrace := context.WithCancel(context.WithoutCancel(ctx))
	defer endGrace()
	server := &http.Server{Handler: s.routes, ReadTimeout: requestTimeout, IdleTimeout: 2 * requestTimeout}
	group.Go(func() error {
		<-ctx.Done()
		time.AfterFunc(shutdownGrace, endGrace)
		if err := server.Shutdown(grace); err != nil {
			return server.Close()
		}
		return nil
	})
	group.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	for _, platform := range s.platforms {
		group.Go(func() error {
			return platform.Run(ctx, func(e chat.Event) { s.commands.Handle(grace, e) })
		})
	}
	for _, work := range s.workers {
		group.Go(func() error { return work(ctx) })
	}
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
