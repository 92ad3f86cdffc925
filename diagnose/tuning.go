package diagnose

import (
	"fmt"
	"slices"
	"strings"
)

// Threshold is a limit that a site may change.
type Threshold struct {
	Playbook string
	// Name is in snake case and ends in its unit, such as "min_stage_seconds".
	Name    string
	Default float64
	// Meaning says what it limits, and where the default came from.
	Meaning string
}

// Tuning changes one playbook, everywhere or for some jobs.
type Tuning struct {
	Playbook string `mapstructure:"id"`
	// Job is a pattern for the application's name; see CompilePattern. Empty means all.
	Job        string             `mapstructure:"job"`
	Off        bool               `mapstructure:"off"`
	Thresholds map[string]float64 `mapstructure:"thresholds"`
}

// Limit returns a threshold's value for this Input.
func (in Input) Limit(t Threshold) float64 {
	value := t.Default
	for _, tuning := range in.Tuning {
		if tuned, ok := tuning.Thresholds[t.Name]; ok && strings.EqualFold(tuning.Playbook, t.Playbook) && tuning.covers(in) {
			value = tuned
		}
	}
	return value
}

func (in Input) switchedOff(playbook string) bool {
	return slices.ContainsFunc(in.Tuning, func(t Tuning) bool {
		return t.Off && strings.EqualFold(t.Playbook, playbook) && t.covers(in)
	})
}

func (t Tuning) covers(in Input) bool {
	if t.Job == "" {
		return true
	}
	pattern, err := CompilePattern(t.Job)
	return err == nil && in.Run != nil && pattern.MatchString(in.Run.App.Name)
}

// Validate reports a playbook, threshold or pattern that the entry gets wrong.
func (t Tuning) Validate(playbooks []Playbook) error {
	i := slices.IndexFunc(playbooks, func(p Playbook) bool { return strings.EqualFold(p.ID, t.Playbook) })
	if i < 0 {
		return fmt.Errorf("there is no playbook %q; `sparkdiag playbooks` lists them", t.Playbook)
	}
	if _, err := CompilePattern(t.Job); err != nil {
		return fmt.Errorf("job: %w", err)
	}
	var known []string
	for _, threshold := range playbooks[i].Thresholds {
		known = append(known, threshold.Name)
	}
	for name, value := range t.Thresholds {
		if !slices.Contains(known, name) {
			return fmt.Errorf("playbook %s has no threshold %q; it has [%s]", t.Playbook, name, strings.Join(known, ", "))
		}
		if value < 0 {
			return fmt.Errorf("threshold %s of playbook %s is negative; use 0 or more", name, t.Playbook)
		}
	}
	return nil
}
