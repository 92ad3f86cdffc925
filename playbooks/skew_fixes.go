package playbooks

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// skewCause says what brought so many rows to one task.
type skewCause int

const (
	// skewUnknown: a shuffle whose operator cannot be seen.
	skewUnknown skewCause = iota
	skewJoin
	skewAggregate
	skewWindow
	// skewRepartition: repartition, DISTRIBUTE BY or a partitioned write, by an uneven key.
	skewRepartition
	// skewRange: a global sort or a range repartition with uneven ranges.
	skewRange
	// skewRDD: an RDD shuffle, such as groupByKey.
	skewRDD
	// skewInput: no shuffle, but input files or source partitions of uneven size.
	skewInput
)

// skewHotKeys is the key in Input.Answers of what the hot-key query returned,
// as the person pasted it.
const skewHotKeys = "hot_keys"

// skewCase is a diagnosed stage. With no Run, query, stage and operator are
// nil, and the rest is what the person has said.
type skewCase struct {
	cause skewCause
	// query is nil for RDD work too, which has a stage.
	query *spark.Query
	stage *spark.Stage
	// operator is the join, final aggregate, window, exchange or scan. It can be nil.
	operator *spark.Operator
	// rddOperation is the call that shuffled, such as "groupByKey", if known.
	rddOperation string

	// keys are the hot side's key expressions, and columns the bare names in them.
	keys, columns []string
	// table is where the hot side's rows come from. It is empty when they come from several.
	table string

	// joinType is Spark's, as in spark.Join. hotLeft says which side is hot.
	joinType string
	hotLeft  bool
	// otherTable, otherKeys and otherBytes describe the join's other side;
	// otherBytes is its size in memory, or 0 where that is not known.
	otherTable string
	otherKeys  []string
	otherBytes int64

	// hotBytes and medianBytes are the shuffle bytes read by the largest and by
	// the median task. hotBytes is an estimate where the hot task never finished.
	hotBytes, medianBytes int64
	// hotRows and medianRows are the same in rows.
	hotRows, medianRows int64
	tasks, slots        int
	// salts is how many pieces would bring the hot task down to the others' size.
	salts int
}

// skewKeyQuery returns the query that finds the hot keys.
func skewKeyQuery(c skewCase) string {
	keys := cmp.Or(strings.Join(c.keys, ", "), "<key>")
	return fmt.Sprintf("SELECT %s, count(*) AS row_count\nFROM %s\nGROUP BY %s\nORDER BY row_count DESC\nLIMIT 20",
		keys, cmp.Or(c.table, "<table>"), keys)
}

func skewFixes(_ diagnose.Input, c skewCase) []diagnose.Fix {
	return []diagnose.Fix{{Title: "Find the hot keys", SQL: skewKeyQuery(c), Template: c.table == "" || len(c.keys) == 0}}
}
