package eventlog

import (
	"slices"
	"strconv"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

type job struct {
	spark.Job
	query *query // nil for RDD work
	// listed holds the stage attempts that it was submitted with, until it ends.
	listed []*stage
}

type jobStart struct {
	ID         int               `json:"Job ID"`
	Time       int64             `json:"Submission Time"`
	Stages     []stageInfo       `json:"Stage Infos"`
	StageIDs   []int             `json:"Stage IDs"`
	Properties map[string]string `json:"Properties"`
}

func (e *jobStart) apply(a *application) {
	j := &job{Job: spark.Job{
		ID:          e.ID,
		Status:      spark.Running,
		Description: a.text(e.Properties["spark.job.description"]),
		Stages:      slices.Sorted(slices.Values(e.StageIDs)),
		Submitted:   a.at(e.Time),
	}}
	a.jobs[e.ID] = j
	if id, err := strconv.Atoi(e.Properties["spark.sql.execution.id"]); err == nil {
		j.query = a.query(id)
		a.addJob(j.query, e)
	}
	last := -1
	for i := range e.Stages {
		s := a.stage(&e.Stages[i])
		j.listed = append(j.listed, s)
		if s.Status == spark.Skipped {
			s.Status = spark.Pending
		}
		if s.lineage.query == nil || s.lineage.query.settled {
			s.lineage.query = j.query
		}
		// As in Spark's UI, a job is named after its final stage.
		if s.ID > last {
			last, j.CallSite = s.ID, s.CallSite
		}
	}
}

type jobEnd struct {
	ID     int   `json:"Job ID"`
	Time   int64 `json:"Completion Time"`
	Result struct {
		Result    string `json:"Result"`
		Exception struct {
			Message string `json:"Message"`
		} `json:"Exception"`
	} `json:"Job Result"`
}

func (e *jobEnd) apply(a *application) {
	j := a.jobs[e.ID]
	if j == nil || j.Status != spark.Running {
		return
	}
	j.Status, j.Completed = spark.Succeeded, a.at(e.Time)
	if e.Result.Result != "JobSucceeded" {
		j.Status, j.Error = spark.Failed, a.text(e.Result.Exception.Message)
	}
	for _, s := range j.listed {
		if s.Status == spark.Pending {
			s.Status = spark.Skipped
		}
	}
	j.listed = nil
	if j.query != nil {
		j.query.runningJobs--
		a.settleIfOver(j.query)
	}
}
