package plan

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

var versions = []string{"3.1.3", "3.5.5", "4.1.2"}

type recorded struct {
	Root *Node
	Text string
}

// recordings returns the plans that testdata/plans.py recorded, keyed by "query/mode".
func recordings(t testing.TB, version string) map[string]recorded {
	t.Helper()
	file, err := os.Open("testdata/spark-" + version + ".json.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	var plans map[string]recorded
	if err := json.NewDecoder(unzipped).Decode(&plans); err != nil {
		t.Fatal(err)
	}
	return plans
}

// render draws what playbooks read, one operator a line.
func render(op *spark.Operator, indent string) string {
	if op == nil {
		return ""
	}
	text := indent + string(op.Kind)
	if op.Kind != spark.KindOther && op.Kind != spark.KindBroadcast && op.Arguments != "" {
		text += " " + op.Arguments
	}
	if len(op.Keys) > 0 {
		text += " by " + strings.Join(op.Keys, "; ")
	}
	switch {
	case op.Scan != nil:
		text += fmt.Sprintf(" %v", *op.Scan)
	case op.Join != nil:
		text += fmt.Sprintf(" %v", *op.Join)
	case op.Exchange != nil:
		text += fmt.Sprintf(" %v", *op.Exchange)
	case op.Write != nil:
		text += fmt.Sprintf(" %v", *op.Write)
	}
	text += "\n"
	for _, child := range op.Children {
		text += render(child, indent+" ")
	}
	for _, sub := range op.Subqueries {
		text += render(sub, indent+" sub:")
	}
	return text
}

// namesOnly leaves of the nodes what the API has.
func namesOnly(node *Node, shared map[string]*Node) *Node {
	if known := shared[node.Summary]; known != nil {
		return known
	}
	bare := &Node{Name: node.Name}
	if (strings.Contains(node.Name, "Exchange") || strings.HasPrefix(node.Name, "Subquery")) && planID.MatchString(node.Summary) {
		shared[node.Summary] = bare
	}
	for _, child := range node.Children {
		bare.Children = append(bare.Children, namesOnly(child, shared))
	}
	return bare
}
