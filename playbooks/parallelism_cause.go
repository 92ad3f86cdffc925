package playbooks

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// deliberate reports whether something in the job or its input made the stage
// narrow, and not just a small size.
func (c parallelismCause) deliberate() bool {
	return c != parallelismUnknown && c != parallelismAQE && c != parallelismFewSplits
}

// fixesCount reports whether the tasks would be as few with even keys.
func (c parallelismCause) fixesCount() bool {
	return c != parallelismUnknown && c != parallelismAQE && c != parallelismExplode
}

// findCause fills in the case, and returns the evidence for its cause.
func (c *parallelismCase) findCause(in diagnose.Input, plan stagePlan) []string {
	s := c.stage
	c.query, c.coalesced = plan.query, plan.coalesced()
	c.bytes = s.Total.InputBytes + s.Total.ShuffleReadBytes
	if write := plan.highest(spark.KindWrite); write != nil {
		c.write = write.Operator
	}
	feed, scan := plan.mainFeed(), plan.mainScan()
	if feed != nil {
		c.table = soleTable(feed.Operator)
	} else if scan != nil {
		c.table, c.format = scan.Scan.Table, scan.Scan.Format
		c.bytes = max(c.bytes, scan.Metrics[metricFileBytes])
	}
	if len(plan.operators) == 0 {
		return c.rddCause()
	}

	// Whatever fixes the count comes first: a hint under an explode does not undo a coalesce above it.
	if n := plan.highest(spark.KindCoalesce); n != nil {
		return c.because(parallelismCoalesce, n, "The job calls `coalesce(%d)`, which adds no shuffle, so all the work before it in the stage runs in %s too.",
			s.Tasks, count(s.Tasks, "task"))
	}
	if feed != nil {
		consumer := plan.consumerOf(feed)
		switch single := feed.Exchange.Partitioning == "single" || feed.Exchange.Partitions == 1; {
		case userMade(feed.Exchange) && !c.coalesced && (single || feed.Exchange.Origin != "REPARTITION_BY_COL"):
			return c.because(parallelismRepartition, feed, "The job repartitions to %s just before this stage.", count(s.Tasks, "partition"))
		case single && consumer != nil && consumer.Kind == spark.KindWindow && len(consumer.Keys) == 0:
			return c.because(parallelismWindow, consumer, "A window with no PARTITION BY moves all %s to one task.", count(s.Total.ShuffleReadRows, "row"))
		case feed.Exchange.Partitioning == "single" && plan.lowest(spark.KindGenerate) == nil:
			return c.because(parallelismSinglePartition, feed, "A limit, or an aggregate with no GROUP BY, moves all %s to one task.", count(s.Total.ShuffleReadRows, "row"))
		}
	}
	if why := c.explodeCause(in, plan); why != nil {
		return why
	}
	switch {
	case feed != nil && c.coalesced:
		return c.because(parallelismAQE, feed, "%s It goes by bytes alone, and cannot know that these rows are costly.", c.mergeSentence(feed))
	case feed != nil && feed.Exchange.Partitions == s.Tasks:
		return c.because(parallelismShufflePartitions, feed, "`spark.sql.shuffle.partitions` is %d, so every shuffle has that many tasks.", s.Tasks)
	case feed == nil && scan != nil:
		return c.inputCause(in.Run, scan)
	}
	return c.because(parallelismUnknown, nil, "The plan does not show why the stage has so few tasks.")
}

func (c *parallelismCase) because(cause parallelismCause, n *node, format string, args ...any) []string {
	if c.cause = cause; n != nil {
		c.operator = n.Operator
	}
	return []string{fmt.Sprintf(format, args...)}
}

func (c parallelismCase) mergeSentence(feed *node) string {
	return fmt.Sprintf("AQE merged %s into %s, because the shuffle held only %s.", count(feed.Exchange.Partitions, "partition"),
		count(c.stage.Tasks, "task"), size(cmp.Or(feed.Metrics[metricShuffleBytes], c.bytes)))
}

func (c *parallelismCase) explodeCause(in diagnose.Input, plan stagePlan) []string {
	first := plan.lowest(spark.KindGenerate)
	if first == nil || len(first.Children) == 0 {
		return nil
	}
	rowsIn, _ := rowsOut(first.Children[0])
	var most int64
	for _, n := range plan.operators {
		if n.Kind == spark.KindGenerate {
			most = max(most, n.Metrics[metricRows])
		}
	}
	var why []string
	switch {
	case most > 0 && ratio(most, cmp.Or(rowsIn, rowsRead(c.stage))) >= in.Limit(parallelismMinGrowth):
		c.rowsIn, c.rowsOut = cmp.Or(rowsIn, rowsRead(c.stage)), most
		why = c.because(parallelismExplode, first, "An explode turns %s into %s (%s), all inside %s.",
			count(c.rowsIn, "row"), count(most, "row"), times(ratio(most, c.rowsIn)), count(c.tasks, "task"))
	case most == 0 && c.stage.Status != spark.Succeeded:
		// Spark counts an operator's rows only when a task succeeds.
		why = c.because(parallelismExplode, first, "An explode runs inside %s. None has finished, so its row count is not known.", count(c.tasks, "task"))
	default:
		return nil
	}
	if feed := plan.mainFeed(); feed != nil && c.coalesced {
		return append(why, c.mergeSentence(feed)+" It cannot see the rows that the explode will make.")
	}
	return append(why, "Spark sized the stage by its input, before the explode.")
}

var compressedName = regexp.MustCompile(`\.(gz|gzip|zst|zstd|lz4|snappy|deflate)\b`)

func (c *parallelismCase) inputCause(run *spark.Run, scan *node) []string {
	name, files := code(shortSource(sourceName(scan.Operator))), scan.Metrics[metricFiles]
	if c.format == "jdbc" {
		return c.because(parallelismJDBC, scan, "The JDBC read of %s has %s, and each is one query over one connection.", name, count(c.tasks, "partition"))
	}
	if files == 0 {
		if scan.Scan.Table == "" && scan.Scan.Location == "" {
			return c.because(parallelismUnknown, scan, "Its source, %s, has only %s.", name, count(c.tasks, "partition"))
		}
		return c.because(parallelismFewSplits, scan, "The source cut %s into only %s.", name, count(c.tasks, "split"))
	}
	// FilePartition.maxSplitBytes: a file larger than this is cut, if it can be.
	openCost := sizeSetting(run, c.query, "spark.sql.files.openCostInBytes", 1, 4*mib)
	perCore := (c.bytes + files*openCost) / max(1, intSetting(run, nil, "spark.default.parallelism", int64(slotsAt(run, c.stage.Submitted))))
	split := min(sizeSetting(run, c.query, "spark.sql.files.maxPartitionBytes", 1, 128*mib), max(openCost, perCore))
	text := slices.Contains([]string{"csv", "json", "text", "xml"}, c.format)
	switch {
	case !text && c.tasks < c.stage.Tasks:
		return c.because(parallelismUnsplittable, scan, "%s has %s in %s, with too few row groups: a row group is read by one task, however the file is cut.",
			name, size(c.bytes), count(files, "file"))
	case text && (compressedName.MatchString(scan.Scan.Location) || files >= int64(c.stage.Tasks) && c.bytes/int64(c.stage.Tasks) > split):
		return c.because(parallelismUnsplittable, scan, "%s has %s in %s that Spark could not split, as with gzip or multiLine: each is read whole by one task.",
			name, size(c.bytes), count(files, c.format+" file"))
	}
	return c.because(parallelismFewSplits, scan, "%s is only %s in %s, which Spark cut into %s.", name, size(c.bytes), count(files, "file"), count(c.tasks, "task"))
}

// rddCause reads the lineage, which only the event log names.
func (c *parallelismCase) rddCause() []string {
	s := c.stage
	has := func(names ...string) bool {
		return slices.ContainsFunc(s.RDDs, func(rdd spark.RDD) bool { return slices.Contains(names, rdd.Name) })
	}
	switch {
	case c.query != nil:
	case s.Total.ShuffleReadRows > 0 && !has("CoalescedRDD"), has("ShuffledRDD", "CoGroupedRDD"):
		return c.because(parallelismRepartition, nil, "The shuffle before this stage has only %s.", count(s.Tasks, "partition"))
	case has("CoalescedRDD"):
		return c.because(parallelismCoalesce, nil, "The job calls `coalesce(%d)`, which adds no shuffle, so all the work before it in the stage runs in %s too.",
			s.Tasks, count(s.Tasks, "task"))
	case has("JdbcRDD", "JDBCRDD"):
		return c.because(parallelismJDBC, nil, "The JDBC read has %s, and each is one query over one connection.", count(c.tasks, "partition"))
	}
	for _, rdd := range s.RDDs {
		if compressedName.MatchString(rdd.Name) {
			return c.because(parallelismUnsplittable, nil, "%s is compressed in a form that cannot be split: each file is read whole by one task.", planText(rdd.Name))
		}
	}
	return c.because(parallelismUnknown, nil, "The stage's input has only %s, and the run does not show why.", count(s.Tasks, "partition"))
}

func (c parallelismCase) title(stage string) string {
	reason := map[parallelismCause]string{
		parallelismExplode:           "an explode multiplies its small input",
		parallelismAQE:               "AQE merged a small shuffle of costly rows",
		parallelismCoalesce:          fmt.Sprintf("`coalesce(%d)` narrows the whole stage", c.tasks),
		parallelismRepartition:       "the job repartitions to " + count(c.tasks, "partition"),
		parallelismShufflePartitions: "`spark.sql.shuffle.partitions` is too low",
		parallelismUnsplittable:      "its input cannot be split",
		parallelismFewSplits:         "its input is small, and its rows are costly",
		parallelismJDBC:              "the JDBC read is not split enough",
		parallelismWindow:            "a window has no PARTITION BY",
		parallelismSinglePartition:   "a limit or global aggregate needs one partition",
	}[c.cause]
	if c.cause == parallelismExplode && c.rowsIn > 0 && c.rowsOut > 0 {
		reason = "an explode multiplies its rows " + times(ratio(c.rowsOut, c.rowsIn))
	}
	if c.cause == parallelismExplode && c.coalesced {
		reason = "AQE merged its input, then " + strings.Replace(reason, "its small input", "it", 1)
	}
	title := fmt.Sprintf("%s has only %s for %s", stage, count(c.tasks, "task"), count(c.slots, "core"))
	if reason != "" {
		title += ": " + reason
	}
	return title
}
