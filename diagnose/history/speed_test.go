//go:build linux

package history_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose/history/internal/sparktest"
)

// speedRounds is how often each thing is timed. The median counts.
const speedRounds = 5

// BenchmarkSpeed times the real command against a real History Server and
// against zstd, and fails where a target is missed. docs/performance.md has its figures.
func BenchmarkSpeed(b *testing.B) {
	sparktest.Home(b)
	dir := b.TempDir()
	sparkdiag := filepath.Join(dir, "sparkdiag")
	timed(b, exec.Command("go", "build", "-o", sparkdiag, "../../cmd/sparkdiag"))

	b.Run("server", func(b *testing.B) {
		// A server replays an application once, so each round has its own. Round 0 warms the JVM up.
		logs := b.TempDir()
		for round := range speedRounds + 1 {
			multiplyLog(b, logs, fmt.Sprint("app-", round), 10)
		}
		server := sparktest.HistoryServer(b, logs, speedRounds+1)
		var downloads, diagnoses, replays []usage
		for round := range speedRounds + 1 {
			id := fmt.Sprint("app-", round)
			api := server + "/api/v1/applications/" + id
			diagnosis, download, replay := diagnosed(b, sparkdiag, id, "--server", server), fetched(b, api+"/logs"), fetched(b, api+"/allexecutors")
			if round > 0 {
				diagnoses, downloads, replays = append(diagnoses, diagnosis), append(downloads, download), append(replays, replay)
			}
		}
		diagnosis, download, replay := typical(diagnoses), typical(downloads), typical(replays)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(diagnosis.seconds, "diagnosis-s")
		b.ReportMetric(download.seconds, "download-s")
		b.ReportMetric(replay.seconds, "replay-s")
		b.ReportMetric(diagnosis.seconds/download.seconds, "diagnosis/download")
		target(b, "replay/diagnosis", replay.seconds/diagnosis.seconds, ">=", 4)
		target(b, "peak-MiB", diagnosis.peakMiB, "<=", 150)
	})

	b.Run("file", func(b *testing.B) {
		small, large := multiplyLog(b, dir, "app-100k", 10), multiplyLog(b, dir, "app-1m", 100)
		var unpackings, smalls, larges []usage
		for range speedRounds {
			unpackings = append(unpackings, timed(b, exec.Command("zstd", "-dc", small)))
			smalls, larges = append(smalls, diagnosed(b, sparkdiag, small)), append(larges, diagnosed(b, sparkdiag, large))
		}
		unpacking, at100k, at1m := typical(unpackings), typical(smalls), typical(larges)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(unpacking.seconds, "zstd-s")
		b.ReportMetric(at100k.seconds, "100k-s")
		b.ReportMetric(at1m.seconds, "1M-s")
		b.ReportMetric(at100k.cpuSeconds/unpacking.cpuSeconds, "100k/zstd-cpu")
		target(b, "100k/zstd", at100k.seconds/unpacking.seconds, "<=", 3)
		target(b, "1M/100k", at1m.seconds/at100k.seconds, "<=", 12) // linear, with room for noise
		target(b, "100k-peak-MiB", at100k.peakMiB, "<=", 150)
		target(b, "1M-peak-MiB", at1m.peakMiB, "<=", 300)
	})
}

func target(b *testing.B, unit string, got float64, relation string, want float64) {
	b.ReportMetric(got, unit)
	if relation == "<=" && got > want || relation == ">=" && got < want {
		b.Errorf("%s is %.2f, want %s %v", unit, got, relation, want)
	}
}

// multiplyLog repeats a real log of 10,080 tasks, and compresses it at Spark's level.
func multiplyLog(b *testing.B, dir, id string, copies int) string {
	path := filepath.Join(dir, id+".zstd")
	const script = `zstd -dc testdata/large/app-big-10k.zstd | python3 testdata/large/multiply.py "$1" "$2" | zstd -1 -q --no-check -o "$3"`
	timed(b, exec.Command("bash", "-o", "pipefail", "-c", script, "bash", fmt.Sprint(copies), id, path))
	return path
}

type usage struct{ seconds, cpuSeconds, peakMiB float64 }

// typical has the median times and the highest memory.
func typical(rounds []usage) usage {
	var seconds, cpuSeconds, peaks []float64
	for _, u := range rounds {
		seconds, cpuSeconds, peaks = append(seconds, u.seconds), append(cpuSeconds, u.cpuSeconds), append(peaks, u.peakMiB)
	}
	slices.Sort(seconds)
	slices.Sort(cpuSeconds)
	return usage{seconds[len(rounds)/2], cpuSeconds[len(rounds)/2], slices.Max(peaks)}
}

func timed(b *testing.B, command *exec.Cmd) usage {
	var said bytes.Buffer
	command.Stderr = &said
	start := time.Now()
	if err := command.Run(); err != nil {
		b.Fatalf("%s: %v\n%s", command, err, &said)
	}
	state := command.ProcessState
	return usage{time.Since(start).Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
}

// diagnosed times a whole process: start-up, loading, every playbook and the report.
func diagnosed(b *testing.B, sparkdiag string, args ...string) usage {
	var output bytes.Buffer
	command := exec.Command(sparkdiag, append([]string{"diagnose", "--format", "json"}, args...)...)
	command.Stdout = &output
	used := timed(b, command)
	var report struct {
		App    struct{ Outcome string }
		Source string
		Gaps   []json.RawMessage
	}
	if err := json.Unmarshal(output.Bytes(), &report); err != nil || report.Source != "log" || report.App.Outcome != "succeeded" || len(report.Gaps) > 0 {
		b.Fatalf("the whole log was not diagnosed (%v): %.2000s", err, output.Bytes())
	}
	return used
}

func fetched(b *testing.B, url string) usage {
	start := time.Now()
	resp, err := http.Get(url)
	if err != nil {
		b.Fatal(err)
	}
	defer resp.Body.Close()
	if _, err := io.Copy(io.Discard, resp.Body); err != nil || resp.StatusCode != http.StatusOK {
		b.Fatalf("%s: %s, %v", url, resp.Status, err)
	}
	return usage{seconds: time.Since(start).Seconds()}
}
