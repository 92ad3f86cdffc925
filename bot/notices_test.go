package bot

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
	"github.com/sparkdiag/sparkdiag/bot/internal/chat/chattest"
	"github.com/sparkdiag/sparkdiag/bot/internal/discord/discordtest"
	"github.com/sparkdiag/sparkdiag/bot/internal/historytest"
	"github.com/sparkdiag/sparkdiag/bot/internal/notify"
	"github.com/sparkdiag/sparkdiag/bot/internal/slack/slacktest"
)

const webhookToken = "s3cret"

// announcing routes every failure to each fake's channel 1, and calls its group 1.
func announcing(t testing.TB, server string, fakes ...chattest.Fake) Config {
	config := configFor(t, server, fakes...)
	config.Webhook.Token, config.Notify.Window = webhookToken, 0
	var route notify.Route
	for _, fake := range fakes {
		if fake.Name() == "slack" {
			route.SlackChannel, route.SlackMention = fake.Channel(1), fake.Group(1)
		} else {
			route.DiscordChannel, route.DiscordMention = fake.Channel(1), fake.Group(1)
		}
	}
	config.Routes = []notify.Route{route}
	return config
}

// hook sends a webhook whose fields come as name, value.
func hook(t testing.TB, url string, fields ...string) {
	body := map[string]string{"status": "failed"}
	for pair := range slices.Chunk(fields, 2) {
		body[pair[0]] = pair[1]
	}
	encoded, _ := json.Marshal(body)
	request, _ := http.NewRequest(http.MethodPost, url+"/webhook", strings.NewReader(string(encoded)))
	request.Header.Set("Authorization", "Bearer "+webhookToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
	} else if response.Body.Close(); response.StatusCode != http.StatusAccepted {
		t.Errorf("the webhook answered %s", response.Status)
	}
}

func topLevel(fake chattest.Fake) []chattest.Post {
	return slices.DeleteFunc(fake.Posts(), func(p chattest.Post) bool { return p.Thread != "" })
}

func TestAnIncidentFromReportToRecovery(t *testing.T) {
	onBothPlatforms(t, func(t *testing.T, fake chattest.Fake) {
		server := historytest.New(t)
		url, _ := serving(t, announcing(t, server.URL, fake), fake)
		hook(t, url, "app_id", historytest.ID(t, "channel_path"), "name", "<!channel> @everyone", "url", "https://airflow.example/log")
		first := fake.WaitFor("I will add the diagnosis")
		if !slices.Equal(first.Pinged, []string{fake.Group(1)}) {
			t.Errorf("pinged %v", first.Pinged)
		}
		server.Add("channel_path")
		fake.WaitFor("Check the next run")
		fake.Click(fake.User(1), fake.WaitFor("Failure reported by webhook"), "Acknowledge")
		fake.WaitFor("Acknowledged by")
		fake.Mention(fake.User(1), first.Replies(), "guide")
		fake.WaitFor("what happened to this run")

		hook(t, url, "app_id", server.Add("channel_path_v2").ID, "status", "succeeded")
		if figures := fake.WaitFor("Gone:"); figures.Place() != first.Replies() {
			t.Errorf("the figures are at %v", figures.Place())
		}
		if heads := topLevel(fake); len(heads) != 1 || !strings.Contains(heads[0].Text, "Recovered:") {
			t.Errorf("the channel has %+v", heads)
		}
	})
}

func TestFortyFailuresFromOneHostMakeOneMessage(t *testing.T) {
	onBothPlatforms(t, func(t *testing.T, fake chattest.Fake) {
		server := historytest.New(t)
		config := announcing(t, server.URL, fake)
		config.Notify.Window = time.Second
		url, _ := serving(t, config, fake)
		for i := range 40 {
			hook(t, url, "name", fmt.Sprintf("job_%02d", i), "message",
				"ExecutorLostFailure (executor 5 exited) Reason: Container marked as failed: container_1 on host: wk-17. Exit status: -100. Diagnostics: Container released on a *lost* node.")
		}
		hook(t, url, "app_id", server.Add("shop_gmv").ID)
		storm := fake.WaitFor("40 of 41 failures")
		fake.WaitFor("shop_gmv_adhoc failed after")
		if heads := topLevel(fake); len(heads) != 2 || !strings.Contains(storm.Text, "wk-17") {
			t.Errorf("the channel has %+v", heads)
		}
	})
}

func TestAnArchivedChannelShowsInStatus(t *testing.T) {
	onBothPlatforms(t, func(t *testing.T, fake chattest.Fake) {
		url, _ := serving(t, announcing(t, historytest.New(t).URL, fake), fake)
		fake.Archive(fake.Channel(1))
		other := chat.Place{Channel: fake.Channel(2)}
		fake.Mention(fake.User(1), other, "watch etl_*")
		fake.WaitFor("Watching")
		hook(t, url, "name", "etl_orders")
		fake.WaitFor("etl_orders failed")
		for asked := 0; len(postsWith(fake.Posts(), "was refused")) == 0 && asked < 10; asked++ {
			fake.Mention(fake.User(1), other, "status")
			fake.Wait("the status", func(posts []chattest.Post) bool { return len(postsWith(posts, "Waiting")) > asked })
		}
		fake.WaitFor("was refused")
	})
}

const tinyJob = `
import sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
spark.range(0, 10, 1, 1).selectExpr("assert_true(id < %s)" % sys.argv[1]).collect()
`

func TestRealJobFailsUnderARealServerAndRecovers(t *testing.T) {
	home := os.Getenv("SPARKDIAG_TEST_SPARK_HOME")
	if home == "" {
		t.Skip("SPARKDIAG_TEST_SPARK_HOME is not set")
	}
	logs, scratch := t.TempDir(), t.TempDir()
	spark := func(env []string, program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = scratch, slices.Concat(os.Environ(), env, []string{"SPARK_HOME=" + home, "SPARK_LOCAL_IP=127.0.0.1"})
		return cmd
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	options := fmt.Sprintf("SPARK_HISTORY_OPTS=-Dspark.history.fs.logDirectory=file:%s -Dspark.history.fs.update.interval=1s -Dspark.history.ui.port=%d", logs, free.Addr().(*net.TCPAddr).Port)
	server := spark([]string{options}, filepath.Join(home, "bin", "spark-class"), "org.apache.spark.deploy.history.HistoryServer")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // it is killed, so it always fails

	fakes := []chattest.Fake{slacktest.New(t), discordtest.New(t)}
	config := announcing(t, "http://"+free.Addr().String(), fakes...)
	config.Watch.Interval = 500 * time.Millisecond
	url, _ := serving(t, config, fakes...)

	if err := os.WriteFile(filepath.Join(scratch, "job.py"), []byte(tinyJob), 0o600); err != nil {
		t.Fatal(err)
	}
	submit := filepath.Join(home, "bin", "spark-submit")
	args := func(name, limit string) []string {
		return []string{"--master", "local[1]", "--name", name, "--conf", "spark.ui.enabled=false", "--conf", "spark.sql.catalogImplementation=in-memory",
			"--conf", "spark.eventLog.enabled=true", "--conf", "spark.eventLog.dir=file:" + logs, "job.py", limit}
	}
	// Nobody reports the failure, so only polling can find it.
	if said, err := spark(nil, submit, args("orders_20260301", "5")...).CombinedOutput(); err == nil {
		t.Fatalf("the job did not fail:\n%s", said)
	}
	for _, fake := range fakes {
		first := fake.WaitFor("orders_20260301 failed")
		if detail := fake.WaitFor("(user-error"); detail.Place() != first.Replies() || !strings.Contains(first.Text, "Outcome inferred") {
			t.Errorf("the diagnosis is at %v, under:\n%s", detail.Place(), first.Text)
		}
	}
	// The rerun goes through the documented wrapper, so two sources tell of it.
	wrapper, _ := filepath.Abs("../docs/deploy/spark-submit-notify")
	env := []string{"SPARK_SUBMIT=" + submit, "SPARKDIAG_URL=" + url, "SPARKDIAG_WEBHOOK_TOKEN=" + webhookToken}
	if said, err := spark(env, wrapper, args("orders_20260302", "10")...).CombinedOutput(); err != nil || strings.Contains(string(said), "did not take") {
		t.Fatalf("the rerun: %v\n%s", err, said)
	}
	for _, fake := range fakes {
		fake.WaitFor("Gone:")
		if heads := topLevel(fake); len(heads) != 1 || !strings.Contains(heads[0].Text, "Recovered: orders_20260302 succeeded") {
			t.Errorf("%s has %+v", fake.Name(), heads)
		}
	}
}

// BenchmarkWebhooksInAnOutage sends 1,000 failures of different jobs while chat
// is down, and then looks for each job's name in what was posted.
func BenchmarkWebhooksInAnOutage(b *testing.B) {
	benchmarkBothPlatforms(b, func(b *testing.B, fake chattest.Fake) {
		const events, senders = 1000, 20
		slog.SetLogLoggerLevel(slog.LevelError)
		for b.Loop() {
			config := announcing(b, historytest.New(b).URL, fake)
			config.Notify.Window = time.Second
			url, stop := serving(b, config, fake)
			fake.Forget()
			fake.SetOutage(true)
			start := time.Now()
			var sending sync.WaitGroup
			for sender := range senders {
				sending.Go(func() {
					for i := sender; i < events; i += senders {
						hook(b, url, "name", fmt.Sprintf("job_%03d", i))
					}
				})
			}
			sending.Wait()
			b.ReportMetric(events/time.Since(start).Seconds(), "stored/s")
			time.Sleep(3 * config.Notify.Window)
			fake.SetOutage(false)
			accounted := 0
			posts := fake.Wait("every job's name", func(posts []chattest.Post) bool {
				var all strings.Builder
				for _, p := range posts {
					all.WriteString(p.Text)
					for _, file := range p.Files {
						all.Write(file.Data)
					}
				}
				for accounted < events && strings.Contains(all.String(), fmt.Sprintf("job_%03d", accounted)) {
					accounted++
				}
				return accounted == events
			})
			b.ReportMetric(float64(accounted)/events, "accounted/sent")
			b.ReportMetric(float64(len(topLevel(fake))), "channel-messages")
			b.ReportMetric(float64(len(posts)), "posts")
			stop()
		}
	})
}

// BenchmarkPollingALargeServer polls a server that lists 10,000 applications: on
// the first start all are history, and then all end anew and no route wants them.
func BenchmarkPollingALargeServer(b *testing.B) {
	const apps, polls = 10_000, 10
	defer slog.SetLogLoggerLevel(slog.SetLogLoggerLevel(slog.LevelWarn))
	for b.Loop() {
		var requests, rounds, end atomic.Int64
		end.Store(time.Now().Add(-time.Minute).UnixMilli())
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			var list []string
			if r.FormValue("status") == "running" {
				rounds.Add(1)
			} else {
				// The filter on the end is ignored, as the worst case.
				at := time.UnixMilli(end.Load()).UTC().Format("2006-01-02T15:04:05.000GMT")
				for i := range apps {
					list = append(list, fmt.Sprintf(`{"id":"app-%d","name":"job_%[1]d","attempts":[{"startTime":%q,"endTime":%[2]q,"lastUpdated":%[2]q,"completed":true}]}`, i, at))
				}
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, "[%s]", strings.Join(list, ","))
		}))
		fake := slacktest.New(b)
		config := announcing(b, server.URL, fake)
		config.Watch.Interval, config.Routes[0].Match.Name = 10*time.Millisecond, "etl_*"
		_, stop := serving(b, config, fake)
		for _, until := range []int64{polls / 2, polls} {
			fake.Until("the polls", func() bool { return rounds.Load() >= until })
			end.Store(time.Now().UnixMilli())
		}
		stop()
		server.Close()
		b.ReportMetric(float64(requests.Load())/float64(rounds.Load()), "requests/poll")
		b.ReportMetric(float64(len(fake.Posts())), "posts")
	}
}
