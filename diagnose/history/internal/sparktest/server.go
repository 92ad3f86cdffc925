// Package sparktest starts a real Spark History Server for tests and benchmarks.
package sparktest

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"
)

const startTimeout = 5 * time.Minute

// Home returns the Spark that SPARKDIAG_TEST_SPARK_HOME names, or skips the test.
func Home(t testing.TB) string {
	t.Helper()
	home := os.Getenv("SPARKDIAG_TEST_SPARK_HOME")
	if home == "" {
		t.Skip("SPARKDIAG_TEST_SPARK_HOME is not set")
	}
	return home
}

// HistoryServer serves a folder of event logs on loopback until the test ends.
// It returns the server's URL once that many applications are listed.
func HistoryServer(t testing.TB, logs string, applications int, jvmOptions ...string) string {
	t.Helper()
	home, scratch, port := Home(t), t.TempDir(), FreePort(t)
	output, err := os.Create(filepath.Join(scratch, "server.out"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	_, here, _, _ := runtime.Caller(0)
	script := filepath.Join(filepath.Dir(here), "../../../../playbooks/lab/history-server")
	// The script replaces itself with the JVM, so ending the command ends the server.
	server := exec.CommandContext(t.Context(), script, append([]string{strconv.Itoa(port), logs}, jvmOptions...)...)
	server.Dir, server.Stdout, server.Stderr = scratch, output, output
	server.Env = append(os.Environ(), "SPARK_HOME="+home)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait() // it is killed, so it always fails
		close(exited)
	}()
	t.Cleanup(func() { <-exited })

	url := fmt.Sprintf("http://127.0.0.1:%d", port)
	for deadline := time.After(startTimeout); listed(url) < applications; {
		select {
		case <-time.After(250 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		said, _ := os.ReadFile(output.Name())
		t.Fatalf("the History Server lists %d of %d applications; it said:\n%s", listed(url), applications, said[max(0, len(said)-4000):])
	}
	return url
}

// FreePort returns a loopback port that nothing listens on.
func FreePort(t testing.TB) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func listed(url string) int {
	client := http.Client{Timeout: 30 * time.Second}
	resp, err := client.Get(url + "/api/v1/applications")
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	var applications []json.RawMessage
	if json.NewDecoder(resp.Body).Decode(&applications) != nil {
		return 0
	}
	return len(applications)
}
