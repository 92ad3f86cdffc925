package playbooks

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
	"github.com/sparkdiag/sparkdiag/playbooks/internal/sparksql"
)

// keyColumns returns the bare names in key expressions over an operator's
// input. A name that Spark made up gives way to the columns behind it.
func keyColumns(keys []string, op *spark.Operator) []string {
	known := columnsUnder(op)
	var columns []string
	for _, name := range columnsIn(strings.Join(keys, ", "), known) {
		behind := []string{name}
		if strings.HasPrefix(name, "_") {
			traced, _ := traceToSource(behind, op)
			behind = columnsIn(traced[0], known)
		}
		columns = appendNew(columns, behind...)
	}
	return columns
}

// writtenKeys gives an operator's keys as the job wrote them: a name that Spark
// made up gives way to its expression.
func writtenKeys(op *spark.Operator) []string {
	keys := slices.Clone(op.Keys)
	for i, key := range keys {
		if strings.HasPrefix(key, "_") {
			traced, _ := traceToSource([]string{key}, op)
			keys[i] = clip(traced[0])
		}
	}
	return keys
}

var (
	sortOrder  = regexp.MustCompile(` (ASC|DESC)( NULLS (FIRST|LAST))?$`)
	madeUpName = regexp.MustCompile(`^_(we?\d+|groupingexpression|nondeterministic|extract_\w+)$`)
	digits     = regexp.MustCompile(`^\d+$`)
	// sameInSQL matches the forms that a plan prints as SQL writes them, with § for an operand.
	sameInSQL = regexp.MustCompile(`\b(abs|coalesce|concat|length|lower|month|pmod|substring|upper|year)\(-?§(, -?§)*\)|` +
		`\bcast\(§ as [a-z]+(\(§,§\))?\)|\B\(-?§ [-+*/%] -?§\)|§\.(§|\w+)`)
)

// blankKey opens the gap that stands for a key which cannot be written as SQL.
const blankKey = "<your column for "

func blank(key string) string { return blankKey + clip(key) + ">" }

func isBlank(key string) bool { return strings.HasPrefix(key, blankKey) }

// sqlKeys spells a plan's keys as SQL. A plan has its own syntax and drops the
// quotes of literals, so any key that might not mean the same becomes a gap.
func sqlKeys(keys []string, op *spark.Operator) []string {
	columns := slices.DeleteFunc(columnsUnder(op), madeUpName.MatchString)
	return spelt(keys, func(key string) string {
		if containsFold(columns, key) {
			return sparksql.Name(key)
		}
		form := wordPattern.ReplaceAllStringFunc(key, func(word string) string {
			if digits.MatchString(word) || containsFold(columns, word) && sparksql.Name(word) == word {
				return "§"
			}
			return word
		})
		for before := ""; form != before; {
			before, form = form, sameInSQL.ReplaceAllString(form, "§")
		}
		if form == "§" {
			return key
		}
		return blank(key)
	})
}

// shuffleKeys spells an exchange's keys for a DataFrame call, and for a hint, which takes only columns.
func shuffleKeys(exchange *spark.Operator) (call, hint []string) {
	keys := unsorted(exchange.Keys)
	call = sqlKeys(keys, exchange)
	hint = slices.Clone(call)
	for i, key := range keys {
		if isColumn := call[i] == sparksql.Name(key); !isColumn {
			hint[i] = blank(key)
		}
	}
	return call, hint
}

func unsorted(keys []string) []string {
	return spelt(keys, func(key string) string { return sortOrder.ReplaceAllString(key, "") })
}
