package notify

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkdiag/sparkdiag/bot/internal/triage"
	"github.com/sparkdiag/sparkdiag/playbooks"
)

const maxHosts = 20

// cause is why a run failed, in the terms by which failures are grouped.
type cause struct {
	// Class is an error class, or empty.
	Class string `json:"class,omitempty"`
	// Line is the line of the error that shows the class.
	Line string `json:"line,omitempty"`
	// Title says it in a sentence.
	Title string   `json:"title,omitempty"`
	Hosts []string `json:"hosts,omitempty"`
	// Next and Rerun are advice, kept only while there is no diagnosis to give it.
	Next  string `json:"next,omitempty"`
	Rerun string `json:"rerun,omitempty"`
}

func (c cause) known() bool { return c.Class != "" }

// Spark words a lost task as "(TID 7) (wk-17 executor 3)", before 3.1 as
// "(TID 7, wk-17, executor 3)", and a lost shuffle as "Failed to connect to
// wk-17/10.0.0.17:7337". YARN says "on host: wk-17" and "Node wk-17:8041".
var hostMention = regexp.MustCompile(`(?i:on host:?|on node|host|node|lost executor \d+ on) ([a-zA-Z\d][\w.-]*\d[\w.-]*)` +
	`|Failed to connect to /?([\w.-]+)|BlockManagerId\(\d+, ([\w.-]+)` +
	`|\(([\w.-]+) executor \d+\): ExecutorLostFailure|, ([\w.-]+), executor \d+\): ExecutorLostFailure`)

// causeInText classifies a reported error, and picks the line to quote.
func causeInText(text string) (c cause, quote string) {
	e := playbooks.Explain(text)
	if e.Class == "unknown" {
		// Schedulers and tracebacks put the error last.
		lines := strings.Split(strings.TrimSpace(text), "\n")
		return cause{}, clean(cmp.Or(e.Line, lines[len(lines)-1]), maxQuote)
	}
	c = cause{Class: e.Class, Line: clean(e.Line, maxQuote), Title: e.Cause, Next: e.Next, Rerun: e.Rerun}
	if c.group() == lostMachines {
		for _, m := range hostMention.FindAllStringSubmatch(text, maxHosts) {
			c.addHost(cmp.Or(m[1:]...))
		}
	}
	return c, c.Line
}

// causeInLog takes the first failure in the story, since the rest follow from it.
func causeInLog(d triage.Diagnosis) cause {
	for _, f := range d.Report.Findings {
		if f.Failure == nil || f.Failure.Class == "unknown" {
			continue
		}
		c := cause{Class: f.Failure.Class, Line: clean(f.Failure.Line, maxQuote), Title: f.Title}
		for _, host := range f.Failure.Hosts[:min(len(f.Failure.Hosts), maxHosts)] {
			c.addHost(host)
		}
		return c
	}
	return cause{}
}

func (c *cause) addHost(host string) {
	if host = strings.ToLower(strings.TrimRight(host, ".")); !slices.Contains(c.Hosts, host) {
		c.Hosts = append(c.Hosts, host)
	}
}

const lostMachines = "lost machines"

// Task, stage and line numbers differ between jobs that meet the same error.
var figures = regexp.MustCompile(`\b\d+\b`)

// group is equal for failures that may have one cause, and empty for a cause
// that is always the job's own: two jobs out of heap have the same error and
// nothing in common.
func (c cause) group() string {
	switch c.Class {
	case "node-lost", "heartbeat-timeout", "fetch-failed":
		return lostMachines
	case "disk-full", "storage-throttled":
		return c.Class
	case "", "executor-heap-oom", "driver-oom", "container-memory-kill", "result-too-large", "broadcast-too-large", "python-worker-crash":
		return ""
	}
	return c.Class + " " + figures.ReplaceAllString(c.Line, "#")
}
