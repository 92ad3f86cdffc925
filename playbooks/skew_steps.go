package playbooks

import (
	"fmt"
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose"
)

var (
	tailQuestion = question{
		id: "tail", text: "Do a few of its tasks take far longer than the rest?",
		why:   "A stage ends only when its last task does, so one slow task holds up the job while the other cores wait.",
		look:  "On the stage's page, compare Max with Median in the Duration row of Summary Metrics. A task that failed or is still running shows only in the Tasks table.",
		ifYes: "The stage is waiting for its slowest tasks.", ifNo: "No task stands out enough to hold up the run.",
	}
	skewMedianTimeQuestion = question{
		id: "median-time", text: "How long does a typical task of the longest stage take?",
		why:   "Skew shows as a gap between the typical task and the slowest, not as a long time in itself.",
		look:  "On the Stages tab, sort by Duration and open the top stage. Read Median in the Duration row of Summary Metrics.",
		ifYes: "Half of the tasks took no longer than that.",
	}
	skewMedianDataQuestion = question{
		id: "median-data", text: "How much does a typical task read?",
		why:   "A slow task has either more data or a slower machine, and the two have different fixes.",
		look:  "In Summary Metrics, read Median in the Shuffle Read Size row, or in Input Size if there is none.",
		ifYes: "That is the size to compare the slow task with.",
	}
	skewDataQuestion = question{
		id: "data", text: "Do the slow tasks also have more data?",
		why:   "A slow task has either more data or a slower machine, and the two have different fixes.",
		look:  "Sort the Tasks table by Duration, and read the top task's Shuffle Read Size, or its Input Size.",
		ifYes: "This is skew: the data is uneven. More executors will not help, and a rerun meets the same data.",
		ifNo:  "This is not skew. Suspect the machine that ran them: see whether the slow tasks share a Host.",
	}
	skewKeyQuestion = question{
		id: "operator", text: "What brings those rows together?",
		why:   "Before a join, an aggregate or a window, Spark sends all rows with the same key to the same task. A very common value, often NULL or a default, makes one task huge.",
		look:  "Open the stage's job, then Associated SQL Query. Find the Exchange whose figures name this stage, and the box after it; hover over the Exchange for its key.",
		ifYes: "That is the place to fix.",
	}
	skewColumnsQuestion = question{
		id: "key", text: "Which table and key is it?",
		why:   "With the real names, the fixes are ready to run.",
		look:  "Hover over that Exchange: the key is inside hashpartitioning(...). The Scan box that leads to it names the table.",
		ifYes: "The fixes use these names.",
	}
	skewHotKeysQuestion = question{
		id: "hot-keys", text: "Which values of the key are hot?",
		why:   "Spark records no key values. Knowing them, a fix can spread just those, or set NULL apart, and leave the other rows alone.",
		look:  "Run the query wherever you run Spark SQL. The hot keys are the first rows, with counts far above the rest.",
		ifYes: "The fixes treat these values apart where they can.",
	}
)

var skewCauses = []offered[skewCause]{
	{"A join", skewJoin},
	{"An aggregate (GROUP BY)", skewAggregate},
	{"A window", skewWindow},
	{"A repartition or write", skewRepartition},
	{"A sort", skewRange},
	{"RDD code", skewRDD},
	{"No shuffle, only a scan", skewInput},
}

func (t *trail) hotKeys(in diagnose.Input, c skewCase) {
	t.text(in, skewHotKeysQuestion, diagnose.Ask{Key: skewHotKeys, Kind: diagnose.AskText,
		Prompt: "Run that query and paste its first rows, or type the hot values, such as: NULL, unknown"},
		"This query finds them: "+code(oneLine(skewKeyQuery(c))))
}

func skewByHand(in diagnose.Input) diagnose.Result {
	t := &trail{}
	median, known := t.figure(in, skewMedianTimeQuestion, diagnose.Ask{Key: "median_task_time", Kind: diagnose.AskDuration,
		Prompt: "What is the Median task Duration? For example 1 min."})
	if !known {
		return t.lacking("Without the median task's duration, I cannot tell whether any task stands out.")
	}
	longest, known := t.figure(in, tailQuestion, diagnose.Ask{Key: "max_task_time", Kind: diagnose.AskDuration,
		Prompt: "How long did the slowest task take, or has it run so far? For example 1h 5m."})
	if !known {
		return t.lacking("Without the slowest task's duration, I cannot tell whether it stands out.")
	}
	load := taskLoad{hot: portion{time: time.Duration(longest)}, typical: portion{time: time.Duration(median)}}
	if !longTail(in, load) {
		t.overrule(tailQuestion)
		return t.found()
	}

	const noSizes = "Without the sizes that the tasks read, I cannot tell skew from a slow machine."
	if load.typical.bytes, known = t.figure(in, skewMedianDataQuestion, diagnose.Ask{Key: "median_task_bytes", Kind: diagnose.AskBytes,
		Prompt: "What is the Median size read? For example 180 MiB."}); !known {
		return t.lacking(noSizes)
	}
	if load.hot.bytes, known = t.figure(in, skewDataQuestion, diagnose.Ask{Key: "max_task_bytes", Kind: diagnose.AskBytes,
		Prompt: "How much did the slowest task read? For example 11 GiB."}); !known {
		return t.lacking(noSizes)
	}
	if !skewIsClear(in, load) {
		t.overrule(skewDataQuestion)
		return t.found()
	}

	var c skewCase
	c.weigh(load)
	c.cause, _ = choose(t, in, skewKeyQuestion, "skew_cause", "What does the stage do?", skewCauses)
	if c.cause != skewRDD && c.cause != skewInput {
		c.table, c.columns = namesInReply(t.text(in, skewColumnsQuestion, diagnose.Ask{Key: "skew_key", Kind: diagnose.AskNames,
			Prompt: "Which is the large table, and which column is the key? For example: dw.orders shop_id"}))
		c.keys = c.columns
	}
	if c.cause != skewRDD && c.cause != skewInput && c.cause != skewUnknown {
		t.hotKeys(in, c)
		t.statement(in, nil)
	}
	return t.found(diagnose.Finding{
		Severity: diagnose.Warning, Confidence: diagnose.Likely, Table: c.table, Columns: c.columns, Cost: load.hot.time,
		Title: fmt.Sprintf("%s: one task read %s against a median of %s", c.headline(), size(load.hot.bytes), size(load.typical.bytes)),
		Evidence: []string{fmt.Sprintf("By your figures, the slowest task ran for %s against a median of %s, and read far more.",
			span(load.hot.time), span(load.typical.time))},
		Fixes: skewFixes(in, c), Verify: skewVerify,
	})
}
