package playbooks

import (
	"cmp"
	"fmt"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// pruningCause says why a scan read partitions that its query did not want.
type pruningCause int

const (
	// pruningNoFilter: nothing limits the partition column, and the person says
	// that the job wants only some partitions, or the reason is not known.
	pruningNoFilter pruningCause = iota
	// pruningOr: the partition predicate is one arm of an OR.
	pruningOr
	// pruningEventTime: the filter is on a time column, not on the partition column.
	pruningEventTime
	// pruningSubquery: the partition column is limited by IN (subquery), and
	// dynamic pruning did not happen.
	pruningSubquery
	// pruningJoin: the partition column is a join key, and dynamic pruning did not happen.
	pruningJoin
	// pruningWindow: the partition predicate sits above a window, which it cannot pass.
	pruningWindow
	// pruningUDF: the partition column is wrapped in a UDF or in a
	// non-deterministic expression.
	pruningUDF
	// pruningLiteralList: an IN list of literals that the source did not prune by.
	pruningLiteralList
)

// pruningCase is a diagnosed scan. Any field but cause can be empty: with no
// Run, only what the person has said is known.
type pruningCase struct {
	cause pruningCause
	query *spark.Query
	stage *spark.Stage
	scan  *spark.Operator
	// blocker is the filter, or the join, that holds the predicate.
	blocker *spark.Operator

	table string
	// partitionColumns lists all of the table's, and column is the one to limit.
	partitionColumns []string
	column           string
	// predicate is the conjunct that should have pruned, as the plan prints it.
	predicate string
	// values holds the partition values that the predicate names, unquoted.
	values []string

	// timeColumn is the data column filtered in place of the partition column,
	// and timeType its SQL type.
	timeColumn, timeType string
	// from and to are the first and last day wanted, as yyyy-MM-dd. Either is
	// empty where the predicate leaves that end open or hides it.
	from, to string

	// otherTable and otherColumn supply the wanted values in a subquery or join.
	otherTable, otherColumn string
	// pruningDropped says that the plan shows dynamicpruningexpression(true):
	// Spark planned dynamic pruning and gave it up for want of a broadcast.
	pruningDropped bool

	partitionsRead int64
}

func pruningFixes(_ diagnose.Input, c pruningCase) []diagnose.Fix {
	column := cmp.Or(c.column, "<partition column>")
	return []diagnose.Fix{{
		Title:          fmt.Sprintf("Limit %s to the partitions that the job needs", code(column)),
		SQL:            fmt.Sprintf("AND %s BETWEEN '%s' AND '%s'", column, cmp.Or(c.from, "<first>"), cmp.Or(c.to, "<last>")),
		Template:       true,
		ChangesResults: true,
	}}
}
