package notify

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
	"github.com/sparkdiag/sparkdiag/bot/internal/store"
	"github.com/sparkdiag/sparkdiag/bot/internal/triage"
)

// Route is one entry of the routes setting. Every route that matches applies.
type Route struct {
	Match          Match  `mapstructure:"match"`
	SlackChannel   string `mapstructure:"slack_channel"`
	DiscordChannel string `mapstructure:"discord_channel"`
	// SlackMention is a user group's id, and DiscordMention a role's.
	SlackMention   string `mapstructure:"slack_mention"`
	DiscordMention string `mapstructure:"discord_mention"`
	// Also lists what to announce besides failures: slow, critical, running.
	Also []string `mapstructure:"also"`
}

// Match holds patterns, all of which must fit. An empty one fits everything.
type Match struct {
	Name   string `mapstructure:"name"`
	User   string `mapstructure:"user"`
	Queue  string `mapstructure:"queue"`
	Server string `mapstructure:"server"`
}

// where is a place that is told things.
type where struct {
	Platform  string     `json:"platform"`
	Workspace string     `json:"workspace,omitempty"`
	Place     chat.Place `json:"place"`
}

func (w where) channel() store.Channel {
	return store.Channel{Platform: w.Platform, ID: w.Place.Channel}
}

// asker has no user: everyone in the channel reads a notification, so one
// person's access does not open a server to it.
func (w where) asker() triage.Asker {
	return triage.Asker{Platform: w.Platform, Workspace: w.Workspace, Channel: w.Place.Channel}
}

// allows applies the servers' access limits. A run that is not yet placed on a
// server could be on any, so only a channel that may see them all hears of it.
func (n *Notifier) allows(w where, server string) bool {
	if server != "" {
		return n.triage.Allows(w.asker(), server)
	}
	return len(n.serversOpenTo(w)) == len(n.triage.Servers())
}

func (n *Notifier) serversOpenTo(w where) []string {
	return slices.DeleteFunc(n.triage.Servers(), func(server string) bool { return !n.triage.Allows(w.asker(), server) })
}

// audience is a route's channel, or a watch: who wants to hear what.
type audience struct {
	Where   where
	mention string
	also    []string
	match   matcher
	// label describes the match to people.
	label string
	// watch is set for an audience that came from chat.
	watch *watch
}

func (a audience) wants(k kind) bool { return slices.Contains(a.also, string(k)) }

// once reports whether the audience waits for the end of one run.
func (a audience) once() bool { return a.watch != nil && a.watch.Run != "" }

func (a audience) covers(r *run) bool {
	if a.once() {
		return a.watch.covers(r)
	}
	return a.match.fits(r)
}

var (
	slackID   = regexp.MustCompile(`^[A-Z][A-Z0-9]+$`)
	discordID = regexp.MustCompile(`^\d+$`)
	extras    = []string{string(slow), string(critical), string(troubled)}
)

func (r Route) audiences(t *triage.Triage) ([]audience, error) {
	match, err := r.Match.compile()
	if err != nil {
		return nil, err
	}
	servers := slices.DeleteFunc(t.Servers(), func(server string) bool { return !match.server.fits(server) })
	if match.server != nil && len(servers) == 0 {
		return nil, fmt.Errorf("match.server %q fits none of the servers' names (%s)", r.Match.Server, strings.Join(t.Servers(), ", "))
	}
	var also []string
	for _, extra := range r.Also {
		if also = append(also, strings.ToLower(extra)); !slices.Contains(extras, also[len(also)-1]) {
			return nil, fmt.Errorf("also cannot hold %q; choose from %s", extra, strings.Join(extras, ", "))
		}
	}
	var audiences []audience
	for _, to := range []struct {
		platform, channel, mention string
		id                         *regexp.Regexp
		example                    string
	}{
		{"slack", r.SlackChannel, r.SlackMention, slackID, "C0123ABCD for a channel or S0123ABCD for a user group"},
		{"discord", r.DiscordChannel, r.DiscordMention, discordID, `"1100000000000000001", which Developer Mode lets you copy`},
	} {
		w := where{Platform: to.platform, Place: chat.Place{Channel: to.channel}}
		switch {
		case to.channel == "" && to.mention == "":
			continue
		case to.channel == "":
			return nil, fmt.Errorf("%s_mention needs a %[1]s_channel", to.platform)
		case !to.id.MatchString(to.channel):
			return nil, fmt.Errorf("%s_channel %q must be an id, not a name: one such as %s", to.platform, to.channel, to.example)
		case to.mention != "" && !to.id.MatchString(to.mention):
			return nil, fmt.Errorf("%s_mention %q must be an id, not a name: one such as %s", to.platform, to.mention, to.example)
		case len(servers) > 0 && !slices.ContainsFunc(servers, func(server string) bool { return t.Allows(w.asker(), server) }):
			return nil, fmt.Errorf("channel %s would never hear anything; add it to access.channels of server %s", to.channel, strings.Join(servers, " or "))
		}
		audiences = append(audiences, audience{Where: w, mention: to.mention, also: also, match: match, label: r.Match.String()})
	}
	if len(audiences) == 0 {
		return nil, errors.New("give it a slack_channel, a discord_channel or both")
	}
	return audiences, nil
}

// Destination is a channel that a route posts to.
type Destination struct {
	Platform, Channel, Mention string
	// Also lists what the route announces besides failures.
	Also []string
	// Match describes the route's patterns.
	Match string
}

// Destinations returns the channels of all routes, in the order configured.
func (n *Notifier) Destinations() []Destination {
	return n.destinations(func(audience) bool { return true })
}

// RouteOf returns where the routes would announce a job, given its real name,
// user, queue and server. With no server it may be on any.
func (n *Notifier) RouteOf(job Match) []Destination {
	servers := n.triage.Servers()
	if job.Server != "" || len(servers) == 0 {
		servers = []string{job.Server}
	}
	return n.destinations(func(a audience) bool {
		return slices.ContainsFunc(servers, func(server string) bool {
			return a.covers(&run{Names: []string{job.Name}, User: job.User, Queue: job.Queue, Server: server}) && n.allows(a.Where, server)
		})
	})
}

func (n *Notifier) destinations(keep func(audience) bool) []Destination {
	var all []Destination
	for _, a := range n.routes {
		if keep(a) {
			all = append(all, Destination{a.Where.Platform, a.Where.Place.Channel, a.mention, a.also, a.label})
		}
	}
	return all
}
