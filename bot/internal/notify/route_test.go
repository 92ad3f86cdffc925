package notify

import (
	"strings"
	"testing"
	"time"
)

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		fits          bool
	}{
		{"etl_.*", "etl_orders", true},
		{"etl_*", "ETL_Orders", true},
		{"etl_*", "my_etl_orders", false},
		{"etl", "etl_orders", false},
		{"etl_(a|b)", "etl_b", true},
		{"a|b", "ab", false},
		{"orders", "orders_2026-03-01", true},
		{"Daily Orders", "Daily Orders 2026-03-01", true},
		{"orders (eu)", "orders (eu)", true},
		{"dag.task", "dagxtask", false},
		{`shard_\d+`, "shard_12", true},
		{"订单*", "订单汇总", true},
	} {
		p, err := compilePattern(c.pattern)
		if err != nil || p.fitsName([]string{c.name}) != c.fits {
			t.Errorf("%q on %q: want %t, error %v", c.pattern, c.name, c.fits, err)
		}
	}
}

func TestBadRoutes(t *testing.T) {
	in(t, nil, func(w *world) {
		for want, route := range map[string]Route{
			"give it a slack_channel":      {},
			"match.name":                   {Match: Match{Name: "a)|(b"}, SlackChannel: "C1"},
			"none of the servers":          {Match: Match{Server: "prdo"}, SlackChannel: "C1"},
			"must be an id, not a name":    {SlackChannel: "#data"},
			"discord_mention \"@oncall\"":  {DiscordChannel: "1", DiscordMention: "@oncall"},
			"needs a slack_channel":        {DiscordChannel: "1", SlackMention: "S1"},
			"choose from slow":             {SlackChannel: "C1", Also: []string{"skew"}},
			"add it to access.channels of": {Match: Match{Server: "finance"}, SlackChannel: "C1"},
		} {
			_, err := New(DefaultConfig(), []Route{route}, w.store, w.triage)
			w.expect(err, "routes[0]: ", want)
		}
	})
}

func TestRouting(t *testing.T) {
	routes := []Route{
		{Match: Match{Name: "etl_.*"}, SlackChannel: "CNAME"},
		{Match: Match{Name: "etl_orders"}, SlackChannel: "CNAME"},
		{Match: Match{User: "ann"}, SlackChannel: "CUSER"},
		{Match: Match{Queue: "root.batch"}, SlackChannel: "CQUEUE"},
		{Match: Match{Server: "finance"}, SlackChannel: "CFIN"},
	}
	in(t, routes, func(w *world) {
		w.ended(typo, "app-1", "etl_orders")
		w.hook(Event{Name: "adhoc", User: "ann"})
		w.hook(Event{Source: YARN, AppID: "application_1_0001", Name: "from_yarn", Queue: "batch"})
		w.ended(typo, "application_1_0002", "from_log", setting("spark.yarn.queue", "batch"))
		w.ended(typo, "application_1_0003", "default_queue")
		w.polled(w.finance.add(w.T, typo, "app-2", "etl_ledger"), Ended)
		w.settle()
		w.expect(w.heads("CNAME", 1), "etl_orders")
		w.expect(w.heads("CUSER", 1), "adhoc")
		w.expect(w.heads("CQUEUE", 2), "from_yarn", "from_log")
		w.expect(w.heads("CFIN", 1), "etl_ledger")

		w.expect(w.RouteOf(Match{Name: "etl_x", User: "ann", Server: "prod"}), "CNAME", "CUSER", "!CFIN", "!CQUEUE")
		w.expect(w.RouteOf(Match{Name: "etl_x", Server: "finance"}), "CFIN", "!CNAME")
	})
}

func TestOnlyWantedRunsAreLoaded(t *testing.T) {
	in(t, []Route{{Match: Match{Name: "etl_*"}, SlackChannel: "C1"}}, func(w *world) {
		w.ended(typo, "app-1", "notebook")
		w.polled(w.prod.add(w.T, fixed, "app-2", "etl_running", unfinished), Running)
		w.polled(w.finance.add(w.T, typo, "app-3", "etl_closed"), Ended)
		w.ended(fixed, "app-4", "etl_wanted")
		w.settle()
		if len(w.prod.loads) != 1 || w.prod.loads["app-4"] != 1 || len(w.finance.loads) != 0 {
			w.Errorf("loaded %v and %v", w.prod.loads, w.finance.loads)
		}
	})
}

func TestAccessLimits(t *testing.T) {
	in(t, []Route{{SlackChannel: "C1"}, {SlackChannel: "CFIN"}}, func(w *world) {
		// Ann may see finance, but the others in her channel may not.
		w.expect(w.say(channel("C2"), "watch *"), "Watching")
		running := w.finance.add(w.T, fixed, "app-20261227030000-0009", "secret_running", unfinished)
		w.expect(w.say(channel("C2"), "watch "+running.ID), "error: server finance is open to you but not to this channel")
		w.expect(w.say(channel("C2"), "watch next "+running.ID), "error: server finance is open to you but not")

		w.polled(w.finance.add(w.T, typo, "app-1", "secret_polled"), Ended)
		unplaced := Event{Source: Webhook, Status: Failed, AppID: "app-2", Name: "secret_reported"}
		w.must(w.Report(w.Context(), unplaced))
		w.settle()
		w.finance.add(w.T, typo, "app-2", "secret_reported")
		w.wait(time.Minute)
		w.heads("CFIN", 2)
		w.heads("C1", 0)
		w.heads("C2", 0)
		w.expect(w.say(channel("C1"), "status"), "!secret")

		// A report reaches the open channel once its log shows where it ran.
		w.must(w.Report(w.Context(), Event{Source: Webhook, Status: Failed, AppID: w.prod.add(w.T, typo, "app-3", "open_job").ID}))
		w.settle()
		w.expect(w.only(), "open_job")

		// One that can never be placed is not shown, and not passed over in silence either.
		w.must(w.Report(w.Context(), Event{Source: Webhook, Status: Failed, Name: "secret_name"}))
		w.settle()
		if all := joined(w.heads("C1", 2)); strings.Contains(all, "secret") || !strings.Contains(all, "cannot tell which server") {
			w.Error(all)
		}
	})
}
