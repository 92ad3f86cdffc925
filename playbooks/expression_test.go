package playbooks

import (
	"slices"
	"testing"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

func TestOperands(t *testing.T) {
	for expression, want := range map[string][]string{
		"((isnotnull(a) AND (a = 1)) AND ((b = 2) OR (c = 3)))": {"isnotnull(a)", "a = 1", "(b = 2) OR (c = 3)"},
		"NOT ((a = 1) AND (b = 2))":                             {"NOT ((a = 1) AND (b = 2))"},
		"CASE WHEN a THEN b AND c END":                          {"CASE WHEN a THEN b AND c END"},
		"":                                                      {""},
	} {
		if got := operands(expression, "AND"); !slices.Equal(got, want) {
			t.Errorf("%s: %q", expression, got)
		}
	}
}

// A plan prints literals without quotes, so any text can stand in an expression.
func FuzzPlanExpressions(f *testing.F) {
	for _, seed := range []string{"((dt IN (a,b) AND (x = :-))) OR (y = [))", "(dt >= )", "[a AS b, f(c, d) AS dt]", "( AND )", "x", "[", "dt INSET ", "StartsWith(dt, 2024-13-45)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		scan := &spark.Operator{Kind: spark.KindScan, Scan: &spark.Scan{PartitionColumns: []string{"dt"}}}
		traceToSource(listItems(text), &spark.Operator{Kind: spark.KindProject, Arguments: text, Children: []*spark.Operator{scan}})
		for _, arm := range operands(text, "OR") {
			if len(arm) > len(text) {
				t.Errorf("%q is no part of %q", arm, text)
			}
			c := pruningCase{column: "dt"}
			if c.learnValues(operands(arm, "AND")); c.to != "" && c.from > c.to {
				t.Errorf("the range of %q runs backwards", arm)
			}
		}
	})
}
