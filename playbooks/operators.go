package playbooks

import (
	"cmp"
	"slices"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// Names of the operator metrics that several playbooks read.
const (
	metricRows       = "number of output rows"
	metricFiles      = "number of files read"
	metricFileBytes  = "size of files read"
	metricPartitions = "number of partitions read"
	metricDataSize   = "data size"

	metricShuffleBytes = "shuffle bytes written"
	metricShuffleRows  = "shuffle records written"
)

// operatorsIn returns the operators of the given kinds that ran in a stage,
// parents first. With no kinds it returns them all.
func operatorsIn(run *spark.Run, stage int, kinds ...spark.Kind) []*spark.Operator {
	q := run.QueryOf(stage)
	if q == nil {
		return nil
	}
	var found []*spark.Operator
	for op := range q.Plan.All() {
		if slices.Contains(op.Stages, stage) && (len(kinds) == 0 || slices.Contains(kinds, op.Kind)) {
			found = append(found, op)
		}
	}
	return found
}

// scansUnder returns the scans whose rows flow into an operator, leaving out subqueries.
func scansUnder(op *spark.Operator) []*spark.Operator {
	if op.Scan != nil {
		return []*spark.Operator{op}
	}
	var scans []*spark.Operator
	for _, child := range op.Children {
		scans = append(scans, scansUnder(child)...)
	}
	return scans
}

// sourceName is what a person calls the data that a scan reads.
func sourceName(scan *spark.Operator) string {
	return cmp.Or(scan.Scan.Table, scan.Scan.Location, scan.Name)
}

// rowsOut returns the rows that an operator produced. One that counts none and
// drops none, such as a projection or a sort, passes on its input's count.
func rowsOut(op *spark.Operator) (int64, bool) {
	if rows, ok := op.Metrics[metricRows]; ok {
		return rows, true
	}
	if rows, ok := op.Metrics[metricShuffleRows]; ok {
		return rows, true
	}
	passesOn := []spark.Kind{spark.KindProject, spark.KindSort, spark.KindWindow, spark.KindAQERead, spark.KindCoalesce, spark.KindExchange}
	if len(op.Children) == 1 && slices.Contains(passesOn, op.Kind) {
		return rowsOut(op.Children[0])
	}
	return 0, false
}
