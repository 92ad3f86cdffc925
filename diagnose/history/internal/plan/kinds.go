package plan

import (
	"strings"
	"unicode"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// role says what becomes of a node.
type role int

const (
	worker   role = iota // an operator
	wrapper              // left out, its children taking its place
	subquery             // left out, its child hanging off the parent
)

var wrappers = map[string]bool{
	"WholeStageCodegen": true, "InputAdapter": true, "AdaptiveSparkPlan": true, "InMemoryRelation": true, "WriteFiles": true,
	"ColumnarToRow": true, "RowToColumnar": true, "SparkToColumnar": true, "SparkRowToColumnar": true, "SparkColumnarToColumnar": true,
	"NativeColumnarToRow": true, "CoalesceBatches": true, "ShuffleCoalesce": true, "SinkPlaceHolder": true,
	"ResultStage": true, "ShuffleMapStage": true, "ShuffleExchangeSource": true, "Adapter": true,
}

var kinds = map[string]spark.Kind{
	"Filter": spark.KindFilter, "Project": spark.KindProject, "Sort": spark.KindSort, "Coalesce": spark.KindCoalesce,
	"Generate": spark.KindGenerate, "Explode": spark.KindGenerate, "Expand": spark.KindExpand, "Union": spark.KindUnion,
	"Exchange": spark.KindExchange, "ColumnarExchange": spark.KindExchange, "ShuffleExchange": spark.KindExchange,
	"ShuffleExchangeSink": spark.KindExchange, "BroadcastExchange": spark.KindBroadcast, "ReusedExchange": spark.KindReused,
	"AQEShuffleRead": spark.KindAQERead, "CustomShuffleReader": spark.KindAQERead,
	"InMemoryTableScan": spark.KindCacheScan, "LocalTableScan": spark.KindOther,
	"CartesianProduct": spark.KindJoin, "Agg": spark.KindAggregate, "GroupingAgg": spark.KindAggregate,
	"CollectLimit": spark.KindLimit, "GlobalLimit": spark.KindLimit, "LocalLimit": spark.KindLimit,
	"TakeOrderedAndProject": spark.KindLimit, "TopN": spark.KindLimit, "TopK": spark.KindLimit,
	"AppendData": spark.KindWrite, "AppendDataExecV1": spark.KindWrite, "ReplaceData": spark.KindWrite, "WriteDelta": spark.KindWrite,
	"OverwriteByExpression": spark.KindWrite, "OverwriteByExpressionExecV1": spark.KindWrite, "OverwritePartitionsDynamic": spark.KindWrite,
	"WriteToDataSourceV2": spark.KindWrite, "SaveIntoDataSourceCommand": spark.KindWrite, "WriteIntoDeltaCommand": spark.KindWrite,
	"MergeIntoCommand": spark.KindWrite,
}

// splitName parts a node's name, or its line in the text, into the operator's
// name without a vendor's prefix, and what follows.
func splitName(label string) (base, rest string) {
	label = strings.TrimPrefix(strings.TrimLeft(label, "!'"), "Execute ")
	end := strings.IndexFunc(label, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if end < 0 {
		end = len(label)
	}
	base = label[:end]
	for _, vendor := range []string{"Gpu", "Photon", "Comet"} {
		base = strings.TrimPrefix(base, vendor)
	}
	return strings.TrimSuffix(base, "Exec"), strings.TrimSpace(strings.TrimPrefix(label[end:], "(skew=true)"))
}

func classify(label string) (spark.Kind, role) {
	base, rest := splitName(label)
	if kind, known := kinds[base]; known {
		return kind, worker
	}
	switch {
	case wrappers[base], strings.HasSuffix(base, "QueryStage"):
		return spark.KindOther, wrapper
	case base == "ReusedSubquery":
		return spark.KindReused, subquery
	case strings.HasPrefix(base, "Subquery"):
		return spark.KindOther, subquery
	case strings.HasSuffix(base, "Scan"):
		return scanKind(base, rest), worker
	case strings.Contains(base, "Python"), strings.Contains(base, "InPandas"), strings.Contains(base, "InArrow"):
		return spark.KindPython, worker
	case strings.HasSuffix(base, "Join"):
		return spark.KindJoin, worker
	case strings.HasSuffix(base, "Aggregate"):
		return spark.KindAggregate, worker
	case strings.HasSuffix(base, "Window"):
		return spark.KindWindow, worker
	case strings.HasPrefix(base, "InsertInto"), strings.Contains(base, "TableAsSelect"):
		return spark.KindWrite, worker
	}
	return spark.KindOther, worker
}

// scanKind keeps KindScan for reads of storage.
func scanKind(base, rest string) spark.Kind {
	switch {
	case strings.HasPrefix(rest, "In-memory table"):
		return spark.KindCacheScan
	case strings.HasPrefix(rest, "ExistingRDD"), strings.HasPrefix(rest, "OneRowRelation"),
		base == "Scan" && (rest == "" || rest[0] == '['), strings.HasSuffix(base, "RDDScan"):
		return spark.KindOther
	}
	return spark.KindScan
}

// endsStage reports whether an operator is the last of its stage.
func endsStage(kind spark.Kind) bool {
	return kind == spark.KindExchange || kind == spark.KindBroadcast
}
