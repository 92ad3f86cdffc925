package playbooks

import (
	"slices"

	"github.com/sparkdiag/sparkdiag/diagnose"
)

// question is the fixed part of a Step.
type question struct {
	id, text string
	why      string
	look     string
	// ifYes and ifNo say what each answer implies.
	ifYes, ifNo string
}

// trail collects the Steps that a playbook walks.
type trail struct {
	steps []diagnose.Step
}

// answer records a Step and returns its verdict, so that it can stand in an if.
func (t *trail) answer(q question, yes bool, url string, evidence ...string) bool {
	step := q.step(diagnose.No, q.ifNo, url, evidence)
	if yes {
		step = q.step(diagnose.Yes, q.ifYes, url, evidence)
	}
	t.steps = append(t.steps, step)
	return yes
}

// unknown records a Step that the data cannot answer.
func (t *trail) unknown(q question, url, reason string) {
	t.steps = append(t.steps, q.step(diagnose.Unknown, reason, url, nil))
}

// asks lets a person supply what the last Step lacks, or correct it.
func (t *trail) asks(ask diagnose.Ask) {
	t.steps[len(t.steps)-1].Ask = &ask
}

// figure reads a number off the person where there is no Run. It records a
// Step either way, and reports whether they gave one.
func (t *trail) figure(in diagnose.Input, q question, ask diagnose.Ask) (int64, bool) {
	value, err := ask.Figure(in.Answers[ask.Key])
	if err != nil {
		t.unknown(q, "", "This needs a figure from the Spark UI.")
	} else {
		t.answer(q, true, "", "You said "+in.Answers[ask.Key]+".")
	}
	t.asks(ask)
	return value, err == nil
}

// fork copies the trail, for a playbook that tries several stages and keeps one walk.
func (t *trail) fork() *trail {
	return &trail{slices.Clone(t.steps)}
}

// found ends the walk, with no findings when the fault is ruled out.
func (t *trail) found(findings ...diagnose.Finding) diagnose.Result {
	return diagnose.Result{Trail: t.steps, Findings: findings}
}

// notChecked ends the walk at an unknown Step.
func (t *trail) notChecked(q question, url, reason string) diagnose.Result {
	t.unknown(q, url, reason)
	return diagnose.Result{Trail: t.steps, NotChecked: reason}
}

func (q question) step(answer diagnose.Answer, meaning, url string, evidence []string) diagnose.Step {
	return diagnose.Step{
		ID: q.id, Question: q.text, Why: q.why, Look: q.look,
		Answer: answer, Meaning: meaning, URL: url, Evidence: evidence,
	}
}
