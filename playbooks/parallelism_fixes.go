package playbooks

import (
	"fmt"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// parallelismCause says why a heavy stage has so few tasks.
type parallelismCause int

const (
	// parallelismUnknown: the stage is narrow, and the reason cannot be seen.
	parallelismUnknown parallelismCause = iota
	// parallelismExplode: few tasks hold a small input, which an explode then
	// multiplies. coalesced says whether AQE made them few.
	parallelismExplode
	// parallelismAQE: AQE coalesced a small shuffle whose rows are costly for
	// another reason, such as a UDF or a join that multiplies them.
	parallelismAQE
	// parallelismCoalesce: coalesce(n) narrows the whole stage that it is in.
	parallelismCoalesce
	// parallelismRepartition: repartition(n), or an RDD shuffle, with a small n.
	parallelismRepartition
	// parallelismShufflePartitions: spark.sql.shuffle.partitions is below the cores.
	parallelismShufflePartitions
	// parallelismUnsplittable: a compressed text file, or a file with few row groups.
	parallelismUnsplittable
	// parallelismFewSplits: the input could be split, but is too small for Spark to do so.
	parallelismFewSplits
	// parallelismJDBC: a JDBC read with no partition column, or few partitions.
	parallelismJDBC
	// parallelismWindow: a window with no PARTITION BY.
	parallelismWindow
	// parallelismSinglePartition: a sort, limit or global aggregate on one partition.
	parallelismSinglePartition
)

// parallelismCase is a diagnosed stage. With no Run, query, stage and the
// operators are nil, and only the counts are known.
type parallelismCase struct {
	cause parallelismCause
	// query is nil for RDD work too, which has a stage.
	query *spark.Query
	stage *spark.Stage
	// operator is what the cause names: the lowest Generate, the Coalesce, the
	// Exchange that fed the stage, the scan or the Window. It can be nil.
	operator *spark.Operator
	// write is the query's write, if it is in this stage, so that more tasks
	// would mean more files.
	write *spark.Operator
	// coalesced says that AQE merged the shuffle partitions that the stage read.
	coalesced bool

	// table is the data that the stage's rows come from, and format its format.
	table, format string
	// tasks is how many had work, slots how many could have run at once, and
	// wanted how many to ask for, computed from the rows and the slots.
	tasks, slots, wanted int
	// rowsIn and rowsOut are the rows before and after the explode.
	rowsIn, rowsOut int64
	// bytes is what the stage read.
	bytes int64
}

func parallelismFixes(_ diagnose.Input, c parallelismCase) []diagnose.Fix {
	return []diagnose.Fix{{
		Title: fmt.Sprintf("Spread the stage's input over %s", count(c.wanted, "task")),
		SQL:   fmt.Sprintf("/*+ REPARTITION(%d) */", c.wanted),
	}}
}
