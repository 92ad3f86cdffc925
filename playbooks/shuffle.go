package playbooks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

var (
	shuffleWeight = newWeight("shuffle-volume", 0.25)
	shuffleSpeed  = shuffleRate("shuffle-volume")

	shuffleMinGrowth = diagnose.Threshold{Playbook: "shuffle-volume", Name: "min_growth_ratio", Default: 4,
		Meaning: "Rows and bytes shuffled over those read. Both must grow: Parquet's compression alone makes a shuffle 2 to 3 times its input."}
)

var shuffleVolume = diagnose.Playbook{
	ID:         "shuffle-volume",
	Summary:    "Data is shuffled for nothing, or far more is shuffled than was read",
	Thresholds: []diagnose.Threshold{shuffleWeight.seconds, shuffleWeight.share, shuffleSpeed, shuffleMinGrowth},
	Needs:      []spark.Part{spark.PartStages},
	Check:      checkShuffle,
	Measure:    measureShuffle,
}

var (
	shuffleAny = question{
		id: "shuffles", text: "Does the job shuffle data?",
		why:   "A shuffle serialises rows, writes them to disk and sends them to other executors. It is usually the dearest thing that a job does.",
		look:  "On the Stages tab, sort by Shuffle Write and compare it with Input.",
		ifYes: "Next, whether it needed to.", ifNo: "There is no shuffle to save.",
	}
	shuffleAvoidable = question{
		id: "avoidable", text: "Is a shuffle larger than its result needs?",
		why:   "A repartition just before another shuffle is undone by it, groupByKey sends every value, and rows multiplied before a shuffle all have to travel.",
		look:  "On the SQL tab, look for two Exchange boxes in a row, or for Generate or Expand just before one. On the Stages tab, look for groupByKey.",
		ifYes: "The same result can be had with less movement.", ifNo: "The shuffles are those that the joins and aggregates need.",
	}
)

// shuffleCase is a shuffle that could be smaller, with what to say about it.
type shuffleCase struct {
	title, why string
	confidence diagnose.Confidence
	writer     *spark.Stage
	fixes      func() []diagnose.Fix
}

func checkShuffle(in diagnose.Input, earlier []diagnose.Finding) diagnose.Result {
	run, t, c := in.Run, &trail{}, newClock(in.Run)
	total := shuffleBytes(run)
	if !t.answer(shuffleAny, total > 0, uiPage(run, "stages/"), fmt.Sprintf("Its stages wrote %s of shuffle.", size(total))) {
		return t.found()
	}
	suspects := shuffleGroupings(in, c)
	for exchange := range planNodes(run, spark.KindExchange) {
		writers := stagesOf(run, exchange.Operator)
		if exchange.Exchange == nil || len(writers) == 0 {
			continue
		}
		stages := writers[:1]
		if reader := exchange.above(spark.KindAQERead); reader != nil {
			stages = c.longestFirst(append(stagesOf(run, reader.Operator), writers[0])...)
		}
		cost := c.shuffling(writers[0].Total.ShuffleWriteBytes, in.Limit(shuffleSpeed), stages...)
		if cost.Seconds() < in.Limit(shuffleWeight.seconds)/2 {
			continue
		}
		for _, find := range []func(diagnose.Input, *node, *spark.Stage) (shuffleCase, bool){shuffleUndone, shuffleGrown, shuffleNarrowed} {
			if found, ok := find(in, exchange, writers[0]); ok {
				suspects = append(suspects, suspect[shuffleCase]{found, stages, cost})
				break
			}
		}
	}
	if len(suspects) == 0 {
		t.answer(shuffleAvoidable, false, queryPage(run, nil))
		return t.found()
	}
	s := costliest(suspects, earlier, "missed-broadcast")
	found := s.detail
	t.answer(shuffleAvoidable, true, stagePage(run, found.writer), found.why)
	if !t.costs(in, shuffleWeight, "that shuffle", s.stages, s.cost) || t.owned(run, earlier, s.stages, "missed-broadcast") {
		return t.found()
	}

	finding := warningAt(run, s.stages[0], found.title)
	finding.Cost, finding.Confidence, finding.Chart = s.cost, found.confidence, diagnose.ChartShuffle
	finding.Evidence = []string{found.why, shuffleFlow(run, found.writer),
		fmt.Sprintf("Writing and reading it took %s of the %s in which stages ran, in %s.", span(c.of(s.stages...)), span(workingTime(run)), stageNames(s.stages))}
	finding.Fixes = found.fixes()
	finding.Verify = fmt.Sprintf("The job's total shuffle write falls well below %s.", size(total))
	return t.found(finding)
}

// askedFor reports whether the code, not the planner, asked for an exchange.
func askedFor(exchange *spark.Operator) bool {
	origin := exchange.Exchange.Origin
	return strings.HasPrefix(origin, "REPARTITION") || strings.HasPrefix(origin, "REBALANCE") || exchange.Exchange.Partitioning == "round-robin"
}

// shuffleUndone finds a repartition whose rows are shuffled again before any
// real work has gained from it.
func shuffleUndone(in diagnose.Input, exchange *node, writer *spark.Stage) (shuffleCase, bool) {
	if !askedFor(exchange.Operator) {
		return shuffleCase{}, false
	}
	next := exchange.above(spark.KindAQERead, spark.KindProject, spark.KindFilter)
	aggregated := next != nil && next.Kind == spark.KindAggregate
	if aggregated {
		// One aggregate is the partial one. After two, the repartition has served as the aggregate's shuffle.
		next = next.parent
	}
	if next == nil || next.Exchange == nil {
		return shuffleCase{}, false
	}
	// Spreading a narrow or uneven input over the cores is what a repartition is for.
	readers := stagesOf(in.Run, next.Operator)
	if len(readers) > 0 && taskTime(readers[0]) > 2*taskTime(writer) &&
		(writer.Tasks < slotsDuring(in.Run, writer) || writer.Spread != nil && writer.Spread.Max.RunTime > 4*writer.Spread.Median.RunTime) {
		return shuffleCase{}, false
	}
	if len(readers) > 0 && writer.Tasks*2 <= slotsDuring(in.Run, writer) && readers[0].Tasks > writer.Tasks {
		return shuffleCase{}, false
	}
	call := shuffleCall(exchange.Operator)
	why := fmt.Sprintf("%s moves %s, and the next shuffle at once moves them again", code(call), count(writer.Total.ShuffleWriteRows, "row"))
	if aggregated && len(readers) > 0 {
		why = fmt.Sprintf("%s moves %s before an aggregate that has its own shuffle, of only %s",
			code(call), count(writer.Total.ShuffleWriteRows, "row"), size(readers[0].Total.ShuffleWriteBytes))
	}
	return shuffleCase{
		title: fmt.Sprintf("A needless %s shuffles %s just before another shuffle", code(call), size(writer.Total.ShuffleWriteBytes)),
		why:   why + ".", confidence: diagnose.Confirmed, writer: writer,
		fixes: func() []diagnose.Fix {
			return shuffleRemovalFixes(in, exchange, call, "The shuffle after it decides where rows go, so the result is the same.",
				append([]string{fmt.Sprint(exchange.Exchange.Partitions)}, exchange.Keys...)...)
		},
	}, true
}

// shuffleCall words an exchange as the call that asked for it.
func shuffleCall(exchange *spark.Operator) string {
	arguments := slices.Clone(exchange.Keys)
	if origin := exchange.Exchange.Origin; !strings.HasSuffix(origin, "_COL") && origin != "REPARTITION" && exchange.Exchange.Partitions > 0 {
		arguments = slices.Insert(arguments, 0, fmt.Sprint(exchange.Exchange.Partitions))
	}
	name := "repartition"
	if exchange.Exchange.Partitioning == "range" {
		name = "repartitionByRange"
	}
	return name + "(" + clip(strings.Join(arguments, ", ")) + ")"
}

// shuffleGrown finds rows that an explode, or the Expand of a cube or of
// several DISTINCT aggregates, multiplied just before their shuffle.
func shuffleGrown(in diagnose.Input, exchange *node, writer *spark.Stage) (shuffleCase, bool) {
	if len(exchange.Children) != 1 {
		return shuffleCase{}, false
	}
	grower := beneath(exchange.Children[0], spark.KindProject, spark.KindFilter, spark.KindAggregate, spark.KindSort)
	if grower.Kind != spark.KindGenerate && grower.Kind != spark.KindExpand {
		return shuffleCase{}, false
	}
	// A join on the exploded column needs the rows exploded, as a salted join does.
	if up := exchange.above(spark.KindAQERead, spark.KindSort); up != nil && up.Join != nil &&
		(len(exchange.Keys) > 1 || slices.ContainsFunc(exchange.Keys, func(key string) bool { return slices.Contains(grower.Output, key) })) {
		return shuffleCase{}, false
	}
	read := writer.Total.InputBytes
	for _, scan := range scansUnder(grower) {
		if slices.Contains(scan.Stages, writer.ID) {
			read = max(read, scan.Metrics[metricFileBytes])
		}
	}
	read += writer.Total.ShuffleReadBytes
	growth, least := ratio(writer.Total.ShuffleWriteRows, rowsRead(writer)), in.Limit(shuffleMinGrowth)
	if growth < least || read > 0 && ratio(writer.Total.ShuffleWriteBytes, read) < least {
		return shuffleCase{}, false
	}
	what := "an explode"
	if grower.Kind == spark.KindExpand {
		what = "a cube, a rollup or several DISTINCT aggregates"
	}
	return shuffleCase{
		title: fmt.Sprintf("Stage %d shuffles %s, %s the rows that it read, after %s", writer.ID, size(writer.Total.ShuffleWriteBytes), times(growth), what),
		why: fmt.Sprintf("%s runs before the shuffle: %s came in and %s were shuffled.",
			grower.Name, count(rowsRead(writer), "row"), figure(writer.Total.ShuffleWriteRows)),
		confidence: diagnose.Confirmed, writer: writer,
		fixes: func() []diagnose.Fix { return shuffleGrownFixes(grower, exchange) },
	}, true
}

// shuffleNarrowed finds a coalesce that only takes cores from the stage that
// writes a shuffle: the shuffle sets the partitions anew.
func shuffleNarrowed(in diagnose.Input, exchange *node, writer *spark.Stage) (shuffleCase, bool) {
	if len(exchange.Children) != 1 || beneath(exchange.Children[0], spark.KindProject, spark.KindFilter, spark.KindAggregate).Kind != spark.KindCoalesce {
		return shuffleCase{}, false
	}
	slots := slotsDuring(in.Run, writer)
	call := fmt.Sprintf("coalesce(%d)", writer.Tasks)
	return shuffleCase{
		title:      fmt.Sprintf("A needless %s makes %s write a %s shuffle on %s", code(call), count(writer.Tasks, "task"), size(writer.Total.ShuffleWriteBytes), count(slots, "core")),
		why:        fmt.Sprintf("%s narrows all of stage %d, and the shuffle after it sets the number of partitions anew.", code(call), writer.ID),
		confidence: diagnose.Confirmed, writer: writer,
		fixes: func() []diagnose.Fix {
			return shuffleRemovalFixes(in, exchange, call, "To get fewer files, repartition just before the write.", fmt.Sprint(writer.Tasks))
		},
	}, writer.Tasks*2 <= slots
}

// shuffleGroupings finds groupByKey. PySpark names the stage that writes the
// shuffle after it; on the JVM it shows in the lineage of the stage that reads it.
func shuffleGroupings(in diagnose.Input, c clock) []suspect[shuffleCase] {
	var suspects []suspect[shuffleCase]
	stages := rddStages(in.Run)
	for i, s := range stages {
		var writer, reader *spark.Stage
		site, rate := s.CallSite, in.Limit(shuffleSpeed)
		if strings.HasPrefix(site, "groupByKey at ") && s.Total.ShuffleWriteBytes > 0 {
			writer = s
			for _, later := range stages[i+1 : min(len(stages), i+10)] {
				if reader == nil && later.Total.ShuffleReadBytes == s.Total.ShuffleWriteBytes {
					reader = later
				}
			}
			if strings.Contains(site, ".py:") {
				rate /= 4 // every value is pickled, and grouped in Python
			}
		} else if at := slices.IndexFunc(s.RDDs, func(r spark.RDD) bool { return r.Operation == "groupByKey" && r.Name == "ShuffledRDD" }); at >= 0 && len(s.Parents) == 1 {
			writer, reader, site = in.Run.Stage(s.Parents[0]), s, s.RDDs[at].CallSite
		}
		if writer == nil {
			continue
		}
		involved, bytes := c.longestFirst(writer, cmp.Or(reader, writer)), writer.Total.ShuffleWriteBytes
		suspects = append(suspects, suspect[shuffleCase]{shuffleCase{
			title:      fmt.Sprintf("`groupByKey` shuffles every value, %s in all, with nothing combined first", size(bytes)),
			why:        fmt.Sprintf("%s sends each value to its key's task; `reduceByKey` would send one result for each key and task.", code(site)),
			confidence: diagnose.Likely, writer: writer, fixes: shuffleGroupingFixes,
		}, involved, c.shuffling(bytes, rate, involved...)})
	}
	return suspects
}

// shuffleFlow lists the stages around one with the bytes that each took and passed on.
func shuffleFlow(run *spark.Run, around *spark.Stage) string {
	const mostStages = 5
	jobs := []int{}
	if q := run.QueryOf(around.ID); q != nil {
		jobs = q.Jobs
	} else if job := run.JobOf(around.ID); job != nil {
		jobs = append(jobs, job.ID)
	}
	stages := []*spark.Stage{around}
	for _, id := range jobs {
		if job := run.Job(id); job != nil {
			for _, stage := range job.Stages {
				if s := run.Stage(stage); s != nil && s.ID != around.ID && s.Total.ShuffleReadBytes+s.Total.ShuffleWriteBytes > 0 {
					stages = append(stages, s)
				}
			}
		}
	}
	moved := func(s *spark.Stage) int64 { return s.Total.ShuffleReadBytes + s.Total.ShuffleWriteBytes }
	slices.SortFunc(stages, func(a, b *spark.Stage) int { return cmp.Or(cmp.Compare(moved(b), moved(a)), cmp.Compare(a.ID, b.ID)) })
	stages = slices.Compact(stages)
	stages = stages[:min(len(stages), mostStages)]
	slices.SortFunc(stages, func(a, b *spark.Stage) int { return cmp.Compare(a.ID, b.ID) })
	var parts []string
	for _, s := range stages {
		part := fmt.Sprintf("stage %d", s.ID)
		if s.Total.ShuffleReadBytes > 0 {
			part = size(s.Total.ShuffleReadBytes) + " → " + part
		}
		if s.Total.ShuffleWriteBytes > 0 {
			part += " → " + size(s.Total.ShuffleWriteBytes)
		}
		// Where one stage reads just what the last wrote, the two make a chain.
		if last := len(parts) - 1; last >= 0 && s.Total.ShuffleReadBytes > 0 && strings.HasSuffix(parts[last], " → "+size(s.Total.ShuffleReadBytes)) {
			parts[last] += strings.TrimPrefix(part, size(s.Total.ShuffleReadBytes))
			continue
		}
		parts = append(parts, part)
	}
	return "Bytes between stages: " + strings.Join(parts, "; ") + "."
}

func shuffleBytes(run *spark.Run) int64 {
	var total int64
	for i := range run.Stages {
		total += run.Stages[i].Total.ShuffleWriteBytes
	}
	return total
}

func measureShuffle(_ diagnose.Finding, _, run *spark.Run) []diagnose.Figure {
	return []diagnose.Figure{{Name: "Shuffle written", Value: size(shuffleBytes(run))}, workingFigure(run)}
}
