package playbooks

import (
	"slices"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
	"github.com/sparkdiag/sparkdiag/playbooks/internal/errclass"
)

// overloadClasses are the errors that too much data in one place can cause.
var overloadClasses = []errclass.Class{
	errclass.ExecutorHeapOOM, errclass.DriverOOM, errclass.ContainerMemoryKill, errclass.ResultTooLarge,
	errclass.BroadcastTooLarge, errclass.BroadcastTimeout, errclass.PythonWorkerCrash, errclass.DiskFull,
}

func isOverload(errorText string) bool {
	return errorText != "" && slices.Contains(overloadClasses, errclass.ClassifyTask(errorText).Class)
}

// overloaded reports whether a stage failed for want of memory or disk. One
// whose driver died with it is left as running.
func overloaded(s *spark.Stage) bool {
	return s.Status != spark.Succeeded &&
		(isOverload(s.Failure) || slices.ContainsFunc(s.FailedTasks, func(t spark.Task) bool { return isOverload(t.Error) }))
}

// queryStages returns every stage attempt that ran for a query, in order.
func queryStages(run *spark.Run, q *spark.Query) []*spark.Stage {
	var ids []int
	for _, id := range q.Jobs {
		if job := run.Job(id); job != nil {
			ids = append(ids, job.Stages...)
		}
	}
	slices.Sort(ids)
	var stages []*spark.Stage
	for _, id := range slices.Compact(ids) {
		i, _ := slices.BinarySearchFunc(run.Stages, id, func(s spark.Stage, id int) int { return s.ID - id })
		for ; i < len(run.Stages) && run.Stages[i].ID == id; i++ {
			if run.Stages[i].Ran() {
				stages = append(stages, &run.Stages[i])
			}
		}
	}
	return stages
}
