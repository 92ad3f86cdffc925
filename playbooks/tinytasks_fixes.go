package playbooks

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

const (
	shufflePartitionsKey = "spark.sql.shuffle.partitions"
	adaptiveKey          = "spark.sql.adaptive.enabled"
	coalesceKey          = "spark.sql.adaptive.coalescePartitions.enabled"
)

func tinyFixes(run *spark.Run, s *spark.Stage, wanted int) []diagnose.Fix {
	q, n := run.QueryOf(s.ID), strconv.Itoa(wanted)
	asked := q != nil && slices.ContainsFunc(slices.Collect(q.Plan.All()), func(op *spark.Operator) bool {
		return op.Exchange != nil && op.Exchange.Partitions == s.Tasks && userMade(op.Exchange) && int64(s.Tasks) != intSetting(run, q, shufflePartitionsKey, 200)
	})
	switch {
	case q != nil && s.Total.ShuffleReadBytes > 0 && !asked:
		return fewerShufflePartitions(run, q)
	case q != nil && s.Total.ShuffleReadBytes == 0 && sizeSetting(run, q, "spark.sql.files.maxPartitionBytes", 1, 128*mib) < 16*mib:
		return []diagnose.Fix{{Title: "Let each task read more of the input", Settings: map[string]string{"spark.sql.files.maxPartitionBytes": "128m"}}}
	case intSetting(run, nil, "spark.default.parallelism", 0) == int64(s.Tasks):
		return []diagnose.Fix{{Title: fmt.Sprintf("Lower the default parallelism from %d to %d", s.Tasks, wanted), Settings: map[string]string{"spark.default.parallelism": n}}}
	}
	fix := diagnose.Fix{
		Title: fmt.Sprintf("Ask for about %d partitions where the code asks for %d", wanted, s.Tasks),
		Note:  fmt.Sprintf("Look before %s for a repartition, a hint or a number of slices. Where the source sets the number, coalesce right after reading it.", code(s.CallSite)),
		Snippets: []diagnose.Snippet{
			{Language: "python", Code: "data.coalesce(" + n + ")"}, {Language: "scala", Code: "data.coalesce(" + n + ")"},
		},
	}
	if asked {
		fix.Title = fmt.Sprintf("Change %s, or the REPARTITION hint, to %s", code(fmt.Sprintf("repartition(%d)", s.Tasks)), code("repartition("+n+")"))
		fix.Note, fix.Snippets = "AQE never merges partitions whose number the code has given.", nil
	}
	return []diagnose.Fix{fix}
}

// fewerShufflePartitions sizes the setting for the run's largest shuffle, since it applies to them all.
func fewerShufflePartitions(run *spark.Run, q *spark.Query) []diagnose.Fix {
	largest := slices.MaxFunc(longestStages(run), func(a, b *spark.Stage) int {
		return cmp.Compare(a.Total.ShuffleReadBytes, b.Total.ShuffleReadBytes)
	})
	wanted := partitionsFor(largest.Total.ShuffleReadBytes, slotsDuring(run, largest))
	var fixes []diagnose.Fix
	if sparkAtLeast(run, "3.0") && (!adaptive(run, q) || !boolSetting(run, q, coalesceKey, true)) {
		settings := map[string]string{adaptiveKey: "true"}
		if !boolSetting(run, q, coalesceKey, true) {
			settings[coalesceKey] = "true"
		}
		fixes = append(fixes, diagnose.Fix{Title: "Let adaptive execution merge the small shuffle partitions", Note: "It sizes each shuffle by its data. Streaming queries ignore it.", Settings: settings})
	}
	if now := intSetting(run, q, shufflePartitionsKey, 200); int64(wanted) < now || len(fixes) == 0 {
		fixes = append(fixes, diagnose.Fix{
			Title:    fmt.Sprintf("Lower the shuffle partitions to %d", wanted),
			Note:     fmt.Sprintf("That suits this run's largest shuffle, %s. If the script sets the number itself, change it there.", size(largest.Total.ShuffleReadBytes)),
			Settings: map[string]string{shufflePartitionsKey: strconv.Itoa(wanted)},
		})
	}
	return fixes
}
