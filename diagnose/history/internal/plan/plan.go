// Package plan turns Spark's physical plan, as a tree of names and as text,
// into operators.
package plan

import "github.com/sparkdiag/sparkdiag/diagnose/spark"

// Node is a plan node as a source reports it, wrappers included.
type Node struct {
	Name string
	// Summary and Metadata are the event log's simpleString and metadata. The
	// API has neither.
	Summary  string
	Metadata map[string]string
	// Metrics is keyed by display name: sizes in bytes, times in nanoseconds.
	Metrics map[string]int64
	// Stages lists the stages known to have updated the node's metrics, by
	// metric name. An exchange is written by one stage and read by another.
	Stages   map[string][]int
	Children []*Node
}

// Build returns the operators of a plan. The text is the query's plan
// description in any explain mode, and may be empty.
func Build(root *Node, text string) *spark.Operator {
	_, _ = root, text
	return nil
}
