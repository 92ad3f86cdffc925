package notify

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkdiag/sparkdiag/bot/internal/triage"
)

// pattern fits a whole text, in any letter case. A nil pattern fits everything.
type pattern struct {
	text string
	re   *regexp.Regexp
}

// People write etl_* as often as etl_.*, and as a regular expression the first
// would fit only "etl___". So text with no other sign of being one is a glob.
var regexpSign = regexp.MustCompile(`\.[*+?]|[\\^$|+()\[\]{}]`)

func compilePattern(text string) (*pattern, error) {
	if text == "" {
		return nil, nil
	}
	expr := text
	if !regexpSign.MatchString(text) {
		expr = strings.NewReplacer(".", `\.`, "*", ".*", "?", ".").Replace(text)
	}
	// Compiled alone first, so that a stray bracket cannot undo the anchors.
	if _, err := regexp.Compile(expr); err != nil {
		return nil, fmt.Errorf("%q is not a valid pattern (%w); write one such as etl_* or etl_(orders|items)", text, err)
	}
	re, err := regexp.Compile(`(?is)^(?:` + expr + `)$`)
	return &pattern{text, re}, err
}

// A name with brackets in it also fits itself.
func (p *pattern) fits(text string) bool {
	return p == nil || p.re.MatchString(text) || strings.EqualFold(p.text, text)
}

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
