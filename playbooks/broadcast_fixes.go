package playbooks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sparkdiag/sparkdiag/diagnose"
)

func broadcastFixes(in diagnose.Input, b broadcastCase) []diagnose.Fix {
	run, q := in.Run, b.join.query
	table := soleTable(b.small)
	small, large := frameName(table, "small"), frameName(soleTable(b.large), "large")
	if small == large {
		small, large = "small", "large"
	}
	left, right := large, "broadcast("+small+")"
	if b.smallIsLeft {
		left, right = right, left
	}
	how := map[string]string{"LeftOuter": "left", "RightOuter": "right", "LeftSemi": "left_semi", "LeftAnti": "left_anti"}[b.join.Join.Type]
	join := fmt.Sprintf("%s.join(%s, condition, %q)", left, right, cmp.Or(how, "inner"))
	hint := diagnose.Fix{
		Title: "Broadcast " + sourcesOf(b.small, "the small side") + " with a hint",
		Note:  fmt.Sprintf("It is %s today. A hint holds however large the side grows, so use it only on data that stays small.", size(dataSize(b.small))),
		SQL:   fmt.Sprintf("SELECT /*+ BROADCAST(%s) */ ... -- its alias, if it has one", small), Template: true,
		Snippets: []diagnose.Snippet{
			{Language: "python", Code: "from pyspark.sql.functions import broadcast\n" + join},
			{Language: "scala", Code: "import org.apache.spark.sql.functions.broadcast\n" + join},
		},
	}
	if table != "" {
		hint = findSQL(in, q).edit(hint, broadcastHint(table, slices.Concat(b.join.Keys, b.join.Join.RightKeys)...))
	}
	fixes := []diagnose.Fix{hint}

	wanted := max(10*mib, dataSize(b.small)*3/2)
	if sizeSetting(run, q, broadcastThresholdKey, 1, 10*mib) < dataSize(b.small) {
		fixes = append(fixes, diagnose.Fix{
			Title:    fmt.Sprintf("Let Spark broadcast any side up to %s", size(wanted)),
			Note:     "This needs no change to the code, but applies to every join in the job, and Spark judges by compressed file size.",
			Settings: map[string]string{broadcastThresholdKey: sizeValue(wanted)},
		})
	}
	return fixes
}
