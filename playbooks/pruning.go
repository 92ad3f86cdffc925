package playbooks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

const pruningID = "partition-pruning"

var (
	pruningWeight        = newWeight(pruningID, 0.1)
	pruningMinPartitions = diagnose.Threshold{Playbook: pruningID, Name: "min_partitions", Default: 8,
		Meaning: "A scan of fewer partitions has little to skip."}
	pruningMaxWanted = diagnose.Threshold{Playbook: pruningID, Name: "max_wanted_share", Default: 0.34,
		Meaning: "A query that wants more of what it read than this would gain less than threefold from pruning."}
)

var partitionPruning = diagnose.Playbook{
	ID:         pruningID,
	Summary:    "A scan that read far more of a partitioned table than its query wanted",
	Thresholds: []diagnose.Threshold{pruningWeight.seconds, pruningWeight.share, pruningMinPartitions, pruningMaxWanted},
	Needs:      []spark.Part{spark.PartJobs, spark.PartStages, spark.PartQueries},
	ByHand:     true,
	Check:      checkPruning,
	Measure:    measurePruning,
}

// pruningScan is a scan that took a real share of the run, or led to a failure.
type pruningScan struct {
	*node
	stage *spark.Stage
	cost  time.Duration
	// failed says that the query ran out of memory or disk at or after the
	// scan, and failure is the stage where it did, if it did so in one.
	failed  bool
	failure *spark.Stage
	// open lists the partition columns that are left to prune by.
	open []string
	// miss is nil where nothing shows that the query wanted less.
	miss *pruningMiss
}

func checkPruning(in diagnose.Input, _ []diagnose.Finding) diagnose.Result {
	if in.Run == nil {
		return pruningByHand(in)
	}
	run, t := in.Run, &trail{}
	scans := pruningScans(in)
	if len(scans) == 0 {
		if s := unplannedScan(in); s != nil {
			return t.notChecked(pruningInputQuestion, stagePage(run, s),
				fmt.Sprintf("Stage %d reads input, but its query's plan was not read or shows no scan that I know.", s.ID))
		}
		t.answer(pruningInputQuestion, false, uiPage(run, "stages/"))
		return t.found()
	}
	result := pruningWalk(in, scans[0], t)
	// The person's answers are about the first table alone.
	reported := []string{sourceName(scans[0].Operator)}
	for _, scan := range scans[1:] {
		if name := sourceName(scan.Operator); scan.miss != nil && !slices.Contains(reported, name) && len(result.Findings) < mostFindings {
			reported = append(reported, name)
			result.Findings = append(result.Findings, pruningFinding(in, scan))
		}
	}
	return result
}

func pruningWalk(in diagnose.Input, scan pruningScan, t *trail) diagnose.Result {
	run, page := in.Run, queryPage(in.Run, scan.query)
	t.answer(pruningInputQuestion, true, uiPage(run, "stages/"), scan.inputEvidence(run)...)

	where := fmt.Sprintf("Stage %d belongs to SQL execution %d, which scans %s", scan.stage.ID, scan.query.ID, code(sourceName(scan.Operator)))
	if columns := scan.Scan.PartitionColumns; len(columns) > 0 {
		t.answer(pruningTableQuestion, true, page, where+", partitioned by "+code(columns...)+".")
	} else if scan.Scan.V2 && scan.filtersByTime() {
		return t.notChecked(pruningTableQuestion, page, where+". That source's plan does not show how it is partitioned.")
	} else {
		t.answer(pruningTableQuestion, false, page, where+".")
		return t.found()
	}

	if !t.answer(pruningReadQuestion, len(scan.open) > 0 || scan.miss != nil, page, scan.readEvidence()...) {
		return t.found()
	}

	switch reply := pruningIntentAsk.Choice(in.Answers[pruningIntentAsk.Key]); {
	case reply == pruningWantsAll:
		t.answer(pruningWantedQuestion, false, page, "You said that the job needs every partition.")
		scan.miss = nil
	case scan.miss != nil:
		scan.miss.sure = scan.miss.sure || reply == pruningWantsFew
		t.answer(pruningWantedQuestion, true, page, scan.miss.evidence...)
	case reply == pruningWantsFew:
		scan.miss = &pruningMiss{
			pruningCase: pruningCase{cause: pruningNoFilter, column: preferTime(scan.open)}, sure: true,
			evidence: []string{"You said that the job needs only some partitions, and the query does not say which."},
		}
		t.answer(pruningWantedQuestion, true, page, scan.miss.evidence...)
	default:
		t.answer(pruningWantedQuestion, false, page, "No condition in the query picks out a few partitions.")
	}
	t.asks(pruningIntentAsk)
	if scan.miss == nil {
		return t.found()
	}
	t.statement(in, scan.query)
	return t.found(pruningFinding(in, scan))
}

// pruningScans returns the scans worth a look, the most suspect first. The
// order never depends on the person's answers, which refer to the first.
func pruningScans(in diagnose.Input) []pruningScan {
	run := in.Run
	floor, wall := pruningWeight.floor(in), newClock(run)
	stagesByQuery := map[*spark.Query][]*spark.Stage{}
	var scans []pruningScan
	for n := range planNodes(run, spark.KindScan) {
		if n.Scan == nil {
			continue
		}
		if stagesByQuery[n.query] == nil {
			stagesByQuery[n.query] = queryStages(run, n.query)
		}
		stages := stagesByQuery[n.query]
		scan := pruningScan{node: n, stage: scanStage(run, n.Operator, stages)}
		if scan.stage == nil {
			continue
		}
		scan.open = openPartitionColumns(in, n.Operator)
		scan.miss = findPruningMiss(in, scan)
		scan.cost = wall.of(scan.stage)
		if scan.miss != nil && scan.miss.travels {
			// The unwanted rows are shuffled and sorted too.
			scan.cost = wall.of(wall.longestFirst(append(stagesUpTo(run, n, scan.miss.reach), scan.stage)...)...)
		}
		if n.query.Status != spark.Succeeded {
			if i := slices.IndexFunc(stages, func(s *spark.Stage) bool { return s.ID >= scan.stage.ID && overloaded(s) }); i >= 0 {
				scan.failure = stages[i]
			}
			scan.failed = (scan.failure != nil || isOverload(n.query.Error)) && scan.dominates(stages)
		}
		if scan.failed || scan.cost >= floor {
			scans = append(scans, scan)
		}
	}
	slices.SortStableFunc(scans, func(a, b pruningScan) int {
		return cmp.Or(cmp.Compare(b.suspicion(), a.suspicion()), cmp.Compare(b.cost, a.cost))
	})
	return scans
}

func (s pruningScan) suspicion() int {
	score := 0
	for _, sign := range []bool{s.miss != nil, len(s.open) > 0, s.failed, len(s.Scan.PartitionColumns) > 0} {
		score *= 2
		if sign {
			score++
		}
	}
	return score
}

// dominates reports whether the scan brought in enough of its query's input to
// be blamed for a failure. One that failed itself may have counted nothing.
func (s pruningScan) dominates(stages []*spark.Stage) bool {
	var most int64
	for _, stage := range stages {
		most = max(most, stage.Total.InputRows)
	}
	return s.failure == s.stage || s.stage.Total.InputRows >= most/4
}

// scanStage returns the stage that ran a scan. Where the source does not say,
// it is the query's stage that read as many rows.
func scanStage(run *spark.Run, scan *spark.Operator, stages []*spark.Stage) *spark.Stage {
	candidates := slices.DeleteFunc(slices.Clone(stages), func(s *spark.Stage) bool {
		if len(scan.Stages) > 0 {
			return !slices.Contains(scan.Stages, s.ID)
		}
		return s.Total.InputRows == 0 || s.Total.InputRows != scan.Metrics[metricRows]
	})
	if len(candidates) == 0 {
		return nil
	}
	return slices.MaxFunc(candidates, func(a, b *spark.Stage) int { return cmp.Compare(run.Elapsed(a), run.Elapsed(b)) })
}

// stagesUpTo returns the stages that an operator's rows pass through on their
// way to another, or to the top of the plan if that is nil.
func stagesUpTo(run *spark.Run, n *node, last *spark.Operator) []*spark.Stage {
	var stages []*spark.Stage
	for ; n != nil; n = n.parent {
		stages = append(stages, stagesOf(run, n.Operator)...)
		if n.Operator == last {
			break
		}
	}
	return stages
}

// unplannedScan returns a heavy stage that read input for a query with no plan.
func unplannedScan(in diagnose.Input) *spark.Stage {
	for _, s := range pruningWeight.heavyStages(in) {
		if q := in.Run.QueryOf(s.ID); s.Total.InputRows > 0 && q != nil && q.Plan == nil {
			return s
		}
	}
	return nil
}

// volume words what a scan read: "180 partitions, 5,400,000 rows, 270 MiB".
func (s pruningScan) volume() string {
	var parts []string
	if partitions := s.Metrics[metricPartitions]; partitions > 0 {
		parts = append(parts, count(partitions, "partition"))
	}
	parts = append(parts, count(cmp.Or(s.Metrics[metricRows], s.stage.Total.InputRows), "row"))
	if bytes := cmp.Or(s.Metrics[metricFileBytes], s.stage.Total.InputBytes); bytes > 0 {
		parts = append(parts, size(bytes))
	}
	return strings.Join(parts, ", ")
}

func (s pruningScan) inputEvidence(run *spark.Run) []string {
	evidence := []string{fmt.Sprintf("Stage %d read %s, in %s of the run's %s.",
		s.stage.ID, s.volume(), span(run.Elapsed(s.stage)), span(run.Duration()))}
	switch {
	case s.failed && s.failure == s.stage:
		evidence = append(evidence, "That stage ran out of memory or disk.")
	case s.failed && s.failure != nil:
		evidence = append(evidence, fmt.Sprintf("Stage %d of the same query then ran out of memory or disk.", s.failure.ID))
	case s.failed:
		evidence = append(evidence, "The query then failed on the size of its data.")
	}
	return evidence
}

func (s pruningScan) readEvidence() []string {
	filters := s.Scan.PartitionFilters
	switch {
	case len(filters) == 0:
		return []string{"The scan has no partition filter."}
	case len(limitingFilters(s.Scan)) == 0:
		return []string{fmt.Sprintf("The scan's partition filter, %s, skips nothing.", planText(filters...))}
	}
	evidence := []string{fmt.Sprintf("The scan's partition filter is %s.", planText(limitingFilters(s.Scan)...))}
	if len(s.open) > 0 {
		evidence = append(evidence, fmt.Sprintf("Nothing limits %s.", code(s.open...)))
	}
	return evidence
}

func pruningFinding(in diagnose.Input, scan pruningScan) diagnose.Finding {
	run, c := in.Run, scan.miss.pruningCase
	c.query, c.stage, c.scan = scan.query, scan.stage, scan.Operator
	c.table, c.partitionColumns, c.partitionsRead = scan.Scan.Table, scan.Scan.PartitionColumns, scan.Metrics[metricPartitions]

	read := "every " + code(c.column) + " partition"
	if c.partitionsRead > 0 {
		read = count(c.partitionsRead, "partition")
		if len(limitingFilters(scan.Scan)) == 0 {
			read = "all " + read
		}
	}
	finding := warningAt(run, scan.stage, fmt.Sprintf("The scan of %s read %s: %s", code(shortSourceName(scan.Operator)), read, c.reason()))
	finding.Table, finding.Columns = cmp.Or(scan.Scan.Table, scan.Scan.Location), c.partitionColumns
	finding.Cost, finding.Chart = scan.cost, diagnose.ChartStageInput
	if !scan.miss.sure {
		finding.Confidence = diagnose.Likely
	}
	if scan.failed && run.Outcome().State == spark.OutcomeFailed {
		finding.Severity = diagnose.Critical
	}
	finding.Evidence = slices.Concat(scan.miss.evidence, scan.inputEvidence(run), scan.readEvidence())
	finding.Fixes = pruningFixes(in, c)
	finding.Verify = pruningVerify(c)
	return finding
}

// reason completes a title.
func (c pruningCase) reason() string {
	column := code(c.column)
	if c.column == "" {
		column = "the partition column"
	}
	switch c.cause {
	case pruningOr:
		return "an OR undoes the filter on " + column
	case pruningEventTime:
		if c.timeColumn == "" {
			return "the filter is on a time column, not on " + column
		}
		return fmt.Sprintf("the filter is on %s, not on %s", code(c.timeColumn), column)
	case pruningSubquery:
		return "the subquery on " + column + " does not prune"
	case pruningJoin:
		return "the join on " + column + " does not prune"
	case pruningWindow:
		return "the filter on " + column + " comes after a window"
	case pruningUDF:
		return "Spark cannot push down the filter on " + column
	case pruningLiteralList:
		return "the source did not prune by the filter on " + column
	}
	return "nothing limits " + column
}

func pruningVerify(c pruningCase) string {
	verify := "On the next run's SQL tab, the scan should show a condition on the partition column"
	if c.column != "" {
		verify = "On the next run's SQL tab, the scan should show a condition on " + code(c.column)
	}
	switch wanted := c.partitionsWanted(); {
	case c.partitionsRead == 0:
		return verify + ", and far fewer output rows."
	case wanted > 0:
		return fmt.Sprintf("%s, and about %s read in place of %s.", verify, count(wanted, "partition"), humanize.Comma(c.partitionsRead))
	}
	return fmt.Sprintf("%s, and far fewer than %s read.", verify, count(c.partitionsRead, "partition"))
}

func measurePruning(found diagnose.Finding, _, run *spark.Run) []diagnose.Figure {
	var partitions, rows, bytes int64
	for scan := range planNodes(run, spark.KindScan) {
		if scan.Scan != nil && sourceName(scan.Operator) == found.Table {
			partitions = max(partitions, scan.Metrics[metricPartitions])
			rows, bytes = max(rows, scan.Metrics[metricRows]), max(bytes, scan.Metrics[metricFileBytes])
		}
	}
	var figures []diagnose.Figure
	if partitions > 0 {
		figures = append(figures, diagnose.Figure{Name: "Partitions read", Value: humanize.Comma(partitions)})
	}
	if rows > 0 {
		figures = append(figures, diagnose.Figure{Name: "Rows read", Value: humanize.Comma(rows)})
	}
	if bytes > 0 {
		figures = append(figures, diagnose.Figure{Name: "Size of files read", Value: size(bytes)})
	}
	return figures
}
