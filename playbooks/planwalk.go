package playbooks

import (
	"iter"
	"slices"
	"strings"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// node is an operator in its place in a query's plan.
type node struct {
	*spark.Operator
	query *spark.Query
	// parent takes its rows. It is nil at the top of a plan or of a subquery.
	parent *node
}

// planNodes yields every operator of a kind, in every query that ran a job.
func planNodes(run *spark.Run, kind spark.Kind) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for i := range run.Queries {
			q := &run.Queries[i]
			if q.Plan != nil && len(q.Jobs) > 0 && !(&node{q.Plan, q, nil}).visit(kind, yield) {
				return
			}
		}
	}
}

func (n *node) visit(kind spark.Kind, yield func(*node) bool) bool {
	if n.Kind == kind && !yield(n) {
		return false
	}
	for _, child := range n.Children {
		if !(&node{child, n.query, n}).visit(kind, yield) {
			return false
		}
	}
	for _, subquery := range n.Subqueries {
		if !(&node{subquery, n.query, nil}).visit(kind, yield) {
			return false
		}
	}
	return true
}

// above returns the nearest operator above that is of none of the kinds, or nil.
func (n *node) above(skipping ...spark.Kind) *node {
	up := n.parent
	for up != nil && slices.Contains(skipping, up.Kind) {
		up = up.parent
	}
	return up
}

// under reports whether the operator's rows flow into one of the kind.
func (n *node) under(kind spark.Kind) bool {
	for up := n.parent; up != nil; up = up.parent {
		if up.Kind == kind {
			return true
		}
	}
	return false
}

// beneath follows single inputs down past operators of the kinds.
func beneath(op *spark.Operator, skipping ...spark.Kind) *spark.Operator {
	for len(op.Children) == 1 && slices.Contains(skipping, op.Kind) {
		op = op.Children[0]
	}
	return op
}

// stagesOf returns the stages that ran an operator.
func stagesOf(run *spark.Run, op *spark.Operator) []*spark.Stage {
	var stages []*spark.Stage
	for _, id := range op.Stages {
		if s := run.Stage(id); s != nil {
			stages = append(stages, s)
		}
	}
	return stages
}

// sourcesOf names the data under an operator for a sentence, or gives the fallback.
func sourcesOf(op *spark.Operator, fallback string) string {
	var names []string
	for _, scan := range scansUnder(op) {
		if name := shortSource(sourceName(scan)); (scan.Scan.Table != "" || scan.Scan.Location != "") && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	switch len(names) {
	case 0:
		return fallback
	case 1:
		return code(names[0])
	}
	return "the rows from " + code(names[0]) + " and " + count(len(names)-1, "other source")
}

// soleTable is the one table that an operator's rows come from, or "".
func soleTable(op *spark.Operator) string {
	if scans := scansUnder(op); len(scans) == 1 {
		return scans[0].Scan.Table
	}
	return ""
}

// frameName makes a DataFrame's variable name from a table's.
func frameName(table, fallback string) string {
	name := table[strings.LastIndexByte(table, '.')+1:]
	if name == "" || strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	}) {
		return fallback
	}
	return name
}
