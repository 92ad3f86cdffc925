package playbooks

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sparkdiag/sparkdiag/diagnose"
	"github.com/sparkdiag/sparkdiag/playbooks/internal/sparksql"
)

// skewMerges maps each aggregate that can be done in two phases to what merges its parts.
var skewMerges = map[string]string{
	"sum": "sum(%s)", "count": "sum(%s)", "count_if": "sum(%s)", "min": "min(%s)", "max": "max(%s)",
	"bool_and": "bool_and(%s)", "bool_or": "bool_or(%s)",
	"collect_list": "flatten(collect_list(%s))", "array_agg": "flatten(collect_list(%s))",
	"collect_set": "array_distinct(flatten(collect_list(%s)))",
}

func (c skewCase) twoPhaseFix(u userSQL) diagnose.Fix {
	n := min(max(c.salts, 8), 256)
	keys, table := c.keySQL(), tableSQL(c.table, c.format())
	first := fmt.Sprintf("%s.groupBy(%s, expr(%q)).agg(expr(\"<aggregate> AS part\"))", tableFrame(c.table, c.format()),
		quotedList(c.keys, func(key string) string { return "expr(" + strconv.Quote(key) + ")" }), fmt.Sprintf("pmod(%s, %d)", c.rowHash(), n))
	fix := diagnose.Fix{
		Title: fmt.Sprintf("Aggregate in two phases: first by %s and a salt of %d, then by the key alone", c.keyName(), n),
		Note:  skewRetrySafe,
		SQL: fmt.Sprintf("SELECT %[1]s, <merge of part>\nFROM (SELECT %[1]s, <aggregate> AS part FROM %[2]s GROUP BY %[1]s, pmod(%[3]s, %[4]d)) parts\nGROUP BY %[1]s",
			keys, table, c.rowHash(), n),
		Snippets: frameLines(c.stage, "Then group parts by the key alone, and merge", "parts", first),
		Template: true,
	}
	if u.can(c.twoPhases(n)) {
		sel, _ := c.findAggregate(u.statement)
		if sel.Has("collect_list", "collect_set", "array_agg") {
			fix = noted(fix, "A collected array must still fit in one task at the end, and its order, which Spark never promises, can differ.")
		}
		if sel.Has("sum") {
			fix = noted(fix, "A sum of doubles can differ in its last digits, as between any two runs, and a sum of decimals gets a wider type.")
		}
		if fix.ChangesResults = sel.Has("avg", "mean"); fix.ChangesResults {
			fix = noted(fix, "An average becomes a sum over a count, which rounds decimals another way.")
		}
	}
	return u.edit(fix, c.twoPhases(n))
}

func (c skewCase) findAggregate(st *sparksql.Statement) (*sparksql.Select, error) {
	selects := slices.DeleteFunc(st.Reach(), func(sel *sparksql.Select) bool {
		return len(sel.GroupBy) == 0 || c.table != "" && !slices.ContainsFunc(sel.Sources, func(s *sparksql.Source) bool { return s.Reads(c.table) })
	})
	selects = narrowed(selects, func(sel *sparksql.Select) bool {
		return slices.ContainsFunc(groupingOf(sel), func(e sparksql.Expr) bool { return e.Mentions(c.columns...) })
	})
	selects = narrowed(selects, func(sel *sparksql.Select) bool { return len(sel.GroupBy) == len(c.keys) })
	return theOne(selects, "GROUP BY on "+c.keyName())
}

// groupingOf returns the grouping expressions, with positions resolved.
func groupingOf(sel *sparksql.Select) []sparksql.Expr {
	groups := slices.Clone(sel.GroupBy)
	for i, group := range groups {
		if position, err := strconv.Atoi(group.Text()); err == nil && position >= 1 && position <= len(sel.Items) {
			groups[i] = sel.Items[position-1].Expr
		}
	}
	return groups
}

// twoPhase builds the inner SELECT of a two-phase aggregate, and the edits that make the user's own the outer one.
type twoPhase struct {
	sel    *sparksql.Select
	groups []sparksql.Expr
	// names holds the inner SELECT's name for each group, and parts its aggregates.
	names, parts []string
	// distinct is what the salt must be a hash of, so that no value is in two parts.
	distinct string
	inputs   []string
	edits    []sparksql.Edit
}

func (c skewCase) twoPhases(n int) sqlChange {
	return func(st *sparksql.Statement) ([]sparksql.Edit, error) {
		sel, err := c.findAggregate(st)
		if err != nil {
			return nil, err
		}
		p := &twoPhase{sel: sel, groups: groupingOf(sel)}
		if err := errors.Join(plainSelect(sel), p.nameGroups()); err != nil {
			return nil, err
		}
		for _, item := range sel.Items {
			if err := p.rewrite(item.Expr, false); err != nil {
				return nil, err
			}
		}
		for _, e := range append([]sparksql.Expr{sel.Having}, sel.OrderBy...) {
			if err := p.rewrite(e, true); err != nil {
				return nil, err
			}
		}
		salt := p.distinct
		if salt == "" {
			salt = strings.Join(p.inputs[:min(len(p.inputs), 4)], ", ")
		}
		if salt == "" {
			return nil, errors.New("it only counts rows, which Spark already does in two phases")
		}
		var inner []string
		for i, group := range p.groups {
			if _, bare := group.Column(); bare {
				inner = append(inner, group.Flat())
			} else {
				inner = append(inner, group.Flat()+" AS "+p.names[i])
			}
			if !group.Contains(sel.GroupBy[i]) {
				p.edits = append(p.edits, sel.GroupBy[i].Replace(group.Flat())...)
			}
		}
		for i, part := range p.parts {
			inner = append(inner, fmt.Sprintf("%s AS part%d", part, i+1))
		}
		return append(p.edits, sel.From.Before("(SELECT "+strings.Join(inner, ", ")+"\nFROM "), sel.GroupBy[len(sel.GroupBy)-1].After(
			fmt.Sprintf(", pmod(hash(%s), %d)) parts\nGROUP BY %s", salt, n, strings.Join(p.names, ", ")))), nil
	}
}

func (p *twoPhase) nameGroups() error {
	sel := p.sel
	if sel.Has("rollup", "cube", "grouping", "over") || sel.Has(unstableWords...) || sel.GroupBy[0].Has("all") ||
		sel.Tail.Has("distribute", "cluster", "sort", "qualify") || sel.Has("part1") {
		return fmt.Errorf("the GROUP BY on line %d comes with grouping sets, a window or another clause that two phases would change", sel.GroupBy[0].Line())
	}
	if len(sel.Hints("BROADCAST", "BROADCASTJOIN", "MAPJOIN", "MERGE", "SHUFFLE_HASH")) > 0 {
		return fmt.Errorf("the join hint on line %d would lose its join", sel.Line())
	}
	for i, group := range p.groups {
		name := "skew_key" + strconv.Itoa(i+1)
		if column, bare := group.Column(); bare {
			// Spark takes a table's column before an alias of that name, and the text does not show which there is.
			if slices.ContainsFunc(sel.Items, func(it sparksql.Item) bool {
				return column.Is(it.Name()) && !it.Alias.Empty() && !it.Mentions(column.Name)
			}) {
				return fmt.Errorf("the GROUP BY on line %d names the alias %s; repeat its expression there", sel.GroupBy[0].Line(), code(column.Name))
			}
			if name = sparksql.Name(column.Name); slices.Contains(p.names, name) {
				return fmt.Errorf("two grouping columns are called %s", code(column.Name))
			}
		}
		p.names = append(p.names, name)
	}
	return nil
}

// rewrite makes an expression of the user's SELECT read from the inner one.
func (p *twoPhase) rewrite(e sparksql.Expr, seesAliases bool) error {
	if e.Has("select") {
		return fmt.Errorf("there is a subquery among the aggregates, on line %d", e.Line())
	}
	for i, group := range p.groups {
		if _, bare := group.Column(); !bare && e.Same(group) {
			p.edits = append(p.edits, e.Replace(p.names[i])...)
			return nil
		}
	}
	var merged []sparksql.Expr
	inMerged := func(part sparksql.Expr) bool {
		return slices.ContainsFunc(merged, func(call sparksql.Expr) bool { return call.Contains(part) })
	}
	for _, call := range e.Calls() {
		if merge, ok, err := p.split(call); err != nil {
			return err
		} else if ok {
			merged, p.edits = append(merged, call.Expr), append(p.edits, call.Replace(merge)...)
		} else if !inMerged(call.Expr) && !slices.Contains(skewScalars, call.Name) {
			return fmt.Errorf("I do not know how to compute %s in two phases", code(call.Name))
		}
	}
	for _, column := range e.Columns() {
		i := slices.IndexFunc(p.groups, func(group sparksql.Expr) bool { g, bare := group.Column(); return bare && g.Is(column.Name) })
		switch {
		case inMerged(column.Expr):
		case i >= 0 && column.Qualifier != "":
			p.edits = append(p.edits, column.Replace(p.names[i])...)
		case i < 0 && (!seesAliases || !p.sel.Outputs(column.Name)):
			return fmt.Errorf("%s on line %d is neither a plain grouping column nor inside an aggregate that I know", code(column.Text()), column.Line())
		}
	}
	return nil
}

// skewScalars are the functions known not to be aggregates. Any other might be
// one, and would then see the parts in place of the rows.
var skewScalars = strings.Fields(`size cardinality slice sort_array array_sort array_join array_distinct array_max array_min array_contains
	element_at concat concat_ws cast try_cast coalesce nvl ifnull nullif if round floor ceil abs greatest least length lower upper trim
	substr substring md5 sha2 hash to_json named_struct struct map array date_format to_date datediff from_unixtime current_date current_timestamp`)

// split adds an aggregate's first phase, and returns its second.
func (p *twoPhase) split(call sparksql.Call) (merge string, ok bool, err error) {
	merge, ok = skewMerges[call.Name]
	average := call.Name == "avg" || call.Name == "mean"
	if !ok && !average || len(call.Args) == 0 {
		return "", false, nil
	}
	args := strings.Join(spelt(call.Args, func(arg sparksql.Expr) string { return "string(" + arg.Flat() + ")" }), ", ")
	switch {
	case call.Suffix != "":
		return "", false, fmt.Errorf("the aggregate on line %d has a %s clause", call.Line(), strings.ToUpper(call.Suffix))
	case call.Distinct:
		// Without string(): values that are equal, such as 0.0 and -0.0, must hash alike.
		args = strings.Join(spelt(call.Args, sparksql.Expr.Flat), ", ")
		if p.distinct != "" && p.distinct != args {
			return "", false, errors.New("it has DISTINCT over two different expressions, and one salt cannot keep both apart")
		}
		p.distinct = args
	case len(call.Columns()) > 0 && !slices.Contains(p.inputs, args):
		p.inputs = append(p.inputs, args)
	}
	if average {
		inside := strings.TrimLeft(call.Flat()[len(call.Name):], " ")
		return fmt.Sprintf("(sum(%s) / nullif(sum(%s), 0))", p.part("sum"+inside), p.part("count"+inside)), true, nil
	}
	return fmt.Sprintf(merge, p.part(call.Flat())), true, nil
}

func (p *twoPhase) part(aggregate string) string {
	if !slices.Contains(p.parts, aggregate) {
		p.parts = append(p.parts, aggregate)
	}
	return "part" + strconv.Itoa(slices.Index(p.parts, aggregate)+1)
}
