package eventlog

import (
	"slices"

	"github.com/sparkdiag/sparkdiag/diagnose/history/internal/plan"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// linkUnfinished finds the operators of a stage in which no task succeeded.
// Only a successful task reports operator metrics, which are the usual link.
func linkUnfinished(run *spark.Run) {
	for i := range run.Queries {
		q := &run.Queries[i]
		if q.Status == spark.Succeeded {
			continue
		}
		var stages []*spark.Stage
		for _, id := range q.Jobs {
			if job := run.Job(id); job != nil {
				for _, id := range job.Stages {
					if s := run.Stage(id); s != nil && !slices.Contains(stages, s) {
						stages = append(stages, s)
					}
				}
			}
		}
		plan.Link(q.Plan, stages)
	}
}
