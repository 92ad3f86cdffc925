package playbooks

import (
	"fmt"
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose"
)

var (
	parallelismTasksQuestion = question{
		id: "tasks", text: "How many tasks does it have?",
		why:   "A task runs on one core, so a stage can use no more cores than it has tasks.",
		look:  "On the Stages tab, read the second number under Tasks: Succeeded/Total.",
		ifYes: "That is the most cores that the stage could use.",
	}
	parallelismWidthQuestion = question{
		id: "width", text: "Does it have far fewer tasks than the job has cores?",
		why:   "A task runs on one core. With fewer tasks than cores the rest stand idle, and more executors change nothing.",
		look:  "Set the stage's number of tasks against Cores in the Total row of the Executors tab.",
		ifYes: "Most cores could get no work from this stage.", ifNo: "It has tasks enough to use the cores.",
	}
	parallelismIdleQuestion = question{
		id: "idle", text: "Did those few tasks hold the job up while cores stood idle?",
		why:   "Few tasks are right for little work, and harmless while other stages fill the cores.",
		look:  "On the stage's page, read Max Duration under Summary Metrics, and open Event Timeline.",
		ifYes: "Spread over more tasks, the same work would end sooner and need less memory in each.",
		ifNo:  "The number of tasks is not what needs fixing.",
	}
	parallelismSpreadQuestion = question{
		id: "spread", text: "Would more tasks share the work out?",
		why:  "All rows with one key go to one task, however many tasks there are.",
		look: "On the stage's page, compare Max with Median for Shuffle Read Size under Summary Metrics.",
		ifNo: "A few keys hold most of the rows. That is skew, which has other fixes.",
	}
	parallelismCauseQuestion = question{
		id: "cause", text: "What made the tasks so few?",
		why: "Spark chooses the number of tasks from the bytes that come into a stage, unless the job sets it. " +
			"Adaptive query execution (AQE) merges small shuffle partitions without knowing how much work their rows will be.",
		look: "Open the stage's job, then Associated SQL Query. Look for a Generate box with far more output rows than the box before it, " +
			"an AQEShuffleRead or Coalesce box, or an Exchange with few partitions.",
		ifYes: "That is what to change.",
	}
)

var parallelismCauses = []offered[parallelismCause]{
	{"An explode (Generate)", parallelismExplode},
	{"coalesce", parallelismCoalesce},
	{"repartition", parallelismRepartition},
	{"A gzip or huge file", parallelismUnsplittable},
	{"A JDBC read", parallelismJDBC},
	{"A window over all rows", parallelismWindow},
	{"Only AQEShuffleRead", parallelismAQE},
}

func parallelismByHand(in diagnose.Input) diagnose.Result {
	t := &trail{}
	nanos, known := t.figure(in, heavyStageQuestion, diagnose.Ask{Key: "stage_time", Kind: diagnose.AskDuration,
		Prompt: "How long did the longest stage take? For example 1h 5m."})
	if !known {
		return t.lacking("Without the longest stage's duration, I cannot tell whether any stage matters.")
	}
	elapsed := time.Duration(nanos)
	if elapsed.Seconds() < in.Limit(parallelismWeight.seconds) {
		t.overrule(heavyStageQuestion)
		return t.found()
	}
	tasks, known := t.figure(in, parallelismTasksQuestion, diagnose.Ask{Key: "stage_tasks", Kind: diagnose.AskCount,
		Prompt: "How many tasks does that stage have? For example 22."})
	if !known {
		return t.lacking("Without the stage's number of tasks, I cannot tell whether it has too few.")
	}
	slots, known := t.figure(in, parallelismWidthQuestion, diagnose.Ask{Key: "cores", Kind: diagnose.AskCount,
		Prompt: "How many cores does the job have in all? That is executors times cores for each."})
	if !known || slots == 0 {
		return t.lacking("Without the job's number of cores, I cannot tell whether the stage has too few tasks. On a large cluster, a long stage with under 50 is suspect.")
	}
	c := parallelismCase{tasks: int(tasks), slots: int(slots)}
	if !isNarrow(in, c.tasks, c.slots) {
		t.overrule(parallelismWidthQuestion)
		return t.found()
	}
	c.cause, _ = choose(t, in, parallelismCauseQuestion, "parallelism_cause", "Which of these does the stage have?", parallelismCauses)
	// AQE is on by default, and is what usually leaves so few tasks under an explode.
	c.coalesced = c.cause == parallelismAQE || c.cause == parallelismExplode
	c.wanted = tasksWanted(c.slots, 0, 0)
	t.statement(in, nil)
	return t.found(diagnose.Finding{
		Severity: diagnose.Warning, Confidence: diagnose.Likely, Title: c.title("The stage"), Cost: elapsed,
		Evidence: []string{fmt.Sprintf("By your figures, the stage left at least %s of the cores idle for %s.", percent(1-ratio(tasks, slots)), span(elapsed))},
		Fixes:    parallelismFixes(in, c), Verify: c.verify(),
	})
}
