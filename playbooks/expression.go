package playbooks

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// The functions here read expressions as a plan prints them. That is not SQL:
// every binary operation is in parentheses, and string literals have no quotes.

// operands splits an expression at a connective, "AND" or "OR", at any depth of
// nesting. An expression without it is its own single operand.
func operands(expression, connective string) []string {
	expression = strings.TrimSpace(expression)
	closers := closingBrackets(expression)
	var found []string
	var split func(from, to int)
	split = func(from, to int) {
		start, end := from, to
		for start+1 < end && closers[start] == end-1 {
			start, end = start+1, end-1
		}
		for i := start; i < end; i++ {
			if closers[i] > 0 {
				i = closers[i]
			} else if strings.HasPrefix(expression[i:end], " "+connective+" ") && !strings.HasPrefix(expression[start:end], "CASE ") {
				split(start, i)
				split(i+len(connective)+2, end)
				return
			}
		}
		found = append(found, expression[start:end])
	}
	split(0, len(expression))
	return found
}

// closingBrackets maps the position of each opening bracket to that of its
// partner. One that a literal leaves open maps to 0.
func closingBrackets(text string) []int {
	closers := make([]int, len(text))
	var open []int
	for i := range len(text) {
		switch last := len(open) - 1; text[i] {
		case '(', '[':
			open = append(open, i)
		case ')', ']':
			if last >= 0 {
				closers[open[last]], open = i, open[:last]
			}
		}
	}
	return closers
}

// listItems splits a comma-separated list, leaving the commas inside brackets.
func listItems(list string) []string {
	closers := closingBrackets(list)
	if len(list) > 1 && closers[0] == len(list)-1 && list[0] == '[' {
		return listItems(list[1 : len(list)-1])
	}
	var items []string
	start := 0
	for i := 0; i < len(list); i++ {
		if closers[i] > 0 {
			i = closers[i]
		} else if list[i] == ',' {
			items, start = append(items, strings.TrimSpace(list[start:i])), i+1
		}
	}
	return append(items, strings.TrimSpace(list[start:]))
}

// A word that is followed by a parenthesis is a function.
var wordPattern = regexp.MustCompile(`[\pL\pN_]+\(?`)

// columnsIn returns those of the known columns that an expression uses, once
// each. Only a list can tell a column from a literal.
func columnsIn(expression string, known []string) []string {
	var used []string
	for _, word := range wordPattern.FindAllString(expression, -1) {
		if containsFold(known, word) && !containsFold(used, word) {
			used = append(used, word)
		}
	}
	return used
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// columnsUnder lists every column that is named in or below an operator.
func columnsUnder(op *spark.Operator) []string {
	var columns []string
	for below := range op.All() {
		columns = append(columns, below.Output...)
		for alias := range aliasesOf(below) {
			columns = append(columns, alias)
		}
		if below.Scan != nil {
			columns = append(columns, below.Scan.PartitionColumns...)
			for column := range below.Scan.ColumnTypes {
				columns = append(columns, column)
			}
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// aliasesOf maps the names that a projection gives to what they stand for.
func aliasesOf(op *spark.Operator) map[string]string {
	if op.Kind != spark.KindProject {
		return nil
	}
	aliases := map[string]string{}
	for _, item := range listItems(op.Arguments) {
		if i := strings.LastIndex(item, " AS "); i > 0 {
			aliases[item[i+len(" AS "):]] = item[:i]
		}
	}
	return aliases
}

// unaliased rewrites an expression over an operator's output in terms of its input.
func unaliased(expression string, op *spark.Operator) string {
	// Each of a chain of projections can double the text.
	const longest = 4096
	aliases := aliasesOf(op)
	if len(aliases) == 0 || len(expression) > longest {
		return expression
	}
	return wordPattern.ReplaceAllStringFunc(expression, func(word string) string {
		if meaning, ok := aliases[word]; ok {
			return meaning
		}
		return word
	})
}

// traceToSource rewrites expressions over an operator's output in terms of the
// columns first read, and returns the scan that holds those. It is nil where
// they come from several, or are computed on the way.
func traceToSource(expressions []string, op *spark.Operator) ([]string, *spark.Operator) {
	expressions = slices.Clone(expressions)
	for op.Scan == nil {
		for i := range expressions {
			expressions[i] = unaliased(expressions[i], op)
		}
		text := strings.Join(expressions, ", ")
		used := len(columnsIn(text, columnsUnder(op)))
		i := slices.IndexFunc(op.Children, func(child *spark.Operator) bool {
			return len(op.Children) == 1 || len(columnsIn(text, columnsUnder(child))) == used
		})
		if i < 0 || op.Kind == spark.KindUnion {
			return expressions, nil
		}
		op = op.Children[i]
	}
	if len(columnsIn(strings.Join(expressions, ", "), columnsUnder(op))) == 0 {
		return expressions, nil
	}
	return expressions, op
}
