package notify

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkdiag/sparkdiag/bot/internal/triage"
	"github.com/sparkdiag/sparkdiag/diagnose"
)

// pattern fits a whole text, in any letter case. A nil pattern fits everything.
type pattern struct {
	text string
	re   *regexp.Regexp
}

func compilePattern(text string) (*pattern, error) {
	if text == "" {
		return nil, nil
	}
	re, err := diagnose.CompilePattern(text)
	if err != nil {
		return nil, err
	}
	return &pattern{text, re}, nil
}

func (p *pattern) fits(text string) bool { return p == nil || p.re.MatchString(text) }

// fitsName also tries each name without its dates and run ids.
func (p *pattern) fitsName(names []string) bool {
	if len(names) == 0 {
		return p.fits("")
	}
	return slices.ContainsFunc(names, func(name string) bool {
		job := triage.JobName(name)
		return p.fits(name) || p.fits(job) || !strings.ContainsAny(p.text, `*?\|[`) && job != "" && triage.JobName(p.text) == job
	})
}

type matcher struct{ name, user, queue, server *pattern }

func (m matcher) fits(r *run) bool {
	// YARN's schedulers give a queue as "etl" or as "root.etl".
	queue := strings.TrimPrefix(r.Queue, "root.")
	return m.name.fitsName(r.Names) && m.user.fits(r.User) && m.server.fits(r.Server) &&
		(m.queue.fits(queue) || queue != "" && m.queue.fits("root."+queue))
}

func (m Match) fields() [][2]string {
	return [][2]string{{"name", m.Name}, {"user", m.User}, {"queue", m.Queue}, {"server", m.Server}}
}

func (m Match) compile() (matcher, error) {
	var patterns []*pattern
	for _, field := range m.fields() {
		p, err := compilePattern(field[1])
		if err != nil {
			return matcher{}, fmt.Errorf("match.%s: %w", field[0], err)
		}
		patterns = append(patterns, p)
	}
	return matcher{patterns[0], patterns[1], patterns[2], patterns[3]}, nil
}

// String describes the match to people.
func (m Match) String() string {
	var parts []string
	for _, field := range m.fields() {
		if field[1] != "" {
			parts = append(parts, field[0]+" "+field[1])
		}
	}
	if len(parts) == 0 {
		return "every job"
	}
	return strings.Join(parts, ", ")
}
