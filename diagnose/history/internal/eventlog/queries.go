package eventlog

import (
	"slices"
	"strings"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

type query struct {
	spark.Query
	runningJobs int
	ended       bool
	// verdictLogged says that the end event tells success from failure, as it
	// does since Spark 3.4.
	verdictLogged bool
	// settingsLogged says that the start event lists the session's settings, as
	// it does since Spark 3.3.
	settingsLogged bool

	// The fields below are released once the plan is built.
	settled      bool
	firstPlan    *planEvent
	lastUpdate   []byte
	accumulators map[int64]*accumulator
}

type queryStart struct {
	planEvent
	ID          int               `json:"executionId"`
	Description string            `json:"description"`
	Time        int64             `json:"time"`
	Settings    map[string]string `json:"modifiedConfigs"`
}

func (e *queryStart) apply(a *application) {
	a.queries[e.ID] = &query{
		Query: spark.Query{
			ID:          e.ID,
			Description: a.text(e.Description),
			Submitted:   a.at(e.Time),
			Settings:    a.maskSettings(e.Settings),
		},
		settingsLogged: e.Settings != nil,
		firstPlan:      &e.planEvent,
	}
}

func (a *application) addJob(q *query, e *jobStart) {
	if !q.settingsLogged && len(q.Jobs) == 0 {
		q.Settings = a.sessionSettings(e.Properties)
	}
	q.Jobs = append(q.Jobs, e.ID)
	q.runningJobs++
}

// sessionSettings finds what a session changed among the properties of one of
// its jobs, which carry every SQL setting that was set.
func (a *application) sessionSettings(properties map[string]string) map[string]string {
	changed := map[string]string{}
	for key, value := range properties {
		if !strings.HasPrefix(key, "spark.sql.") || key == "spark.sql.execution.id" || key == "spark.sql.execution.parent" {
			continue
		}
		if initial := a.settings[key]; initial != value && initial != spark.MaskSetting(key, value) {
			changed[key] = value
		}
	}
	return a.maskSettings(changed)
}

type driverUpdates struct {
	ID      int        `json:"executionId"`
	Updates [][2]int64 `json:"accumUpdates"`
}

func (e *driverUpdates) apply(a *application) {
	q := a.queries[e.ID]
	if q == nil || q.settled {
		return
	}
	for _, update := range e.Updates {
		// The driver posts a metric's whole value, and may post it again.
		q.accumulator(update[0]).driver = number{update[1], update[1] >= 0}
	}
}

type queryEnd struct {
	ID    int     `json:"executionId"`
	Time  int64   `json:"time"`
	Error *string `json:"errorMessage"`
}

func (e *queryEnd) apply(a *application) {
	q := a.queries[e.ID]
	if q == nil {
		if e.Error == nil || *e.Error == "" {
			return
		}
		// A query that fails while it is planned logs an end and no start.
		q = &query{Query: spark.Query{ID: e.ID, Submitted: a.at(e.Time)}}
		a.queries[e.ID] = q
	}
	q.ended, q.Completed = true, a.at(e.Time)
	if e.Error != nil {
		q.verdictLogged, q.Error = true, a.text(*e.Error)
	}
	a.settleIfOver(q)
}

// settleIfOver builds the plan as early as it can, so that a log of many
// queries never holds all their plan texts at once.
func (a *application) settleIfOver(q *query) {
	if q.ended && q.runningJobs == 0 {
		a.settle(q)
	}
}

func (a *application) querySummary(q *query) spark.Query {
	a.settle(q)
	slices.Sort(q.Jobs)
	jobFailed := slices.ContainsFunc(q.Jobs, func(id int) bool { return a.jobs[id].Status == spark.Failed })
	switch {
	case !q.ended:
		q.Status = spark.Running
	case q.Error != "", jobFailed && !q.verdictLogged:
		q.Status = spark.Failed
	default:
		q.Status = spark.Succeeded
	}
	return q.Query
}
