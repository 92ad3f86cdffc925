package sparksql

import (
	"slices"
	"strings"
)

// Expr is a run of tokens in a statement: an expression, a clause or a name.
// The zero Expr is empty.
type Expr struct {
	st       *Statement
	from, to int
}

// Column is a reference to a column, or to a field of one.
type Column struct {
	Expr
	// Qualifier is the part before the name, if there is one.
	Qualifier, Name string
}

// Call is a call of a function.
type Call struct {
	Expr
	// Name is in lower case.
	Name     string
	Args     []Expr
	Distinct bool
	// Suffix is the word that modifies the call, in lower case: "over",
	// "filter", "within", "ignore" or "respect".
	Suffix string
}

// Comparison is a predicate with one operator.
type Comparison struct {
	Left Expr
	// Operator is a sign such as ">=", or "in", "between" or "like".
	Operator string
	// Right holds one operand, BETWEEN's two, or the members of IN's list. It
	// holds the text between the parentheses for IN (subquery).
	Right []Expr
}

// Empty reports whether there are no tokens.
func (e Expr) Empty() bool { return e.from >= e.to }

func (e Expr) start() int { return e.st.code[e.from].start }
func (e Expr) end() int   { return e.st.code[e.to-1].end }

// Text returns the bytes from the first token to the last.
func (e Expr) Text() string {
	if e.Empty() {
		return ""
	}
	return e.st.Script.Text[e.start():e.end()]
}

// Flat returns the text on one line and without comments, fit to be copied.
func (e Expr) Flat() string {
	var out strings.Builder
	for i := e.from; i < e.to; i++ {
		if i > e.from && e.st.code[i-1].end < e.st.code[i].start {
			out.WriteByte(' ')
		}
		out.WriteString(e.st.text(i))
	}
	return out.String()
}

// Line is where it starts in the script, from 1.
func (e Expr) Line() int { return lineAt(e.st.Script.Text, e.start()) }

// Through returns everything from the start of e to the end of last.
func (e Expr) Through(last Expr) Expr { return e.st.slice(e.from, last.to) }

// Contains reports whether other lies within e.
func (e Expr) Contains(other Expr) bool {
	return e.st == other.st && e.from <= other.from && other.to <= e.to
}

// Same compares token by token, ignoring the case of all but strings.
func (e Expr) Same(other Expr) bool {
	if e.to-e.from != other.to-other.from {
		return false
	}
	for i := range e.to - e.from {
		a, b := e.st.text(e.from+i), other.st.text(other.from+i)
		if a != b && (e.st.code[e.from+i].kind == kindString || !strings.EqualFold(unquote(a), unquote(b))) {
			return false
		}
	}
	return true
}

// Has reports whether any of the words stands in it, at any depth.
func (e Expr) Has(words ...string) bool {
	for i := e.from; i < e.to; i++ {
		if e.st.is(i, words...) {
			return true
		}
	}
	return false
}

// HasLogic reports whether a template block such as {% if %} stands in it.
func (e Expr) HasLogic() bool {
	return !e.Empty() && slices.ContainsFunc(e.st.code[e.from:e.to], func(t token) bool { return t.kind == kindLogic })
}

// Unwrap strips the parentheses that enclose all of it.
func (e Expr) Unwrap() Expr {
	for e.to-e.from > 2 && e.st.is(e.from, "(") && e.st.next(e.from) == e.to {
		e.from, e.to = e.from+1, e.to-1
	}
	return e
}

// split cuts at a separator outside brackets. BETWEEN's AND separates nothing.
func (e Expr) split(separator string) []Expr {
	if e.Empty() {
		return nil
	}
	var parts []Expr
	from, between := e.from, false
	for i := e.from; i < e.to; i = e.st.next(i) {
		switch {
		case e.st.keyword(i, "between"):
			between = true
		case between && e.st.is(i, "and"):
			between = false
		case e.st.is(i, separator):
			parts, from = append(parts, e.st.slice(from, i)), i+1
		}
	}
	return slices.DeleteFunc(append(parts, e.st.slice(from, e.to)), Expr.Empty)
}

// Disjuncts returns the operands of the outermost ORs, or e alone.
func (e Expr) Disjuncts() []Expr { return e.split("or") }

// Terms returns the operands of the outermost ANDs, or e alone.
func (e Expr) Terms() []Expr {
	if len(e.Disjuncts()) > 1 {
		return []Expr{e}
	}
	return e.split("and")
}

// Conjuncts returns the conditions that must all hold, looking inside parentheses.
func (e Expr) Conjuncts() []Expr {
	inner := e.Unwrap()
	if inner.Empty() {
		return nil
	}
	if e.st.startsQuery(inner.from) {
		return []Expr{e}
	}
	terms := inner.Terms()
	if len(terms) == 1 {
		return terms
	}
	var all []Expr
	for _, term := range terms {
		all = append(all, term.Conjuncts()...)
	}
	return all
}

// Comparison reads e as one. A negated or compound predicate is none.
func (e Expr) Comparison() (Comparison, bool) {
	var c Comparison
	at := -1
	for i := e.from; i < e.to; i = e.st.next(i) {
		switch {
		case e.st.keyword(i, "not", "!", "or", "is"), e.st.is(i, "and") && c.Operator != "between":
			return c, false
		case e.st.is(i, "=", "==", "<=>", "<", "<=", ">", ">=", "<>", "!="), e.st.keyword(i, "in", "between", "like"):
			if at >= 0 {
				return c, false
			}
			at, c.Operator = i, strings.Replace(strings.ToLower(e.st.text(i)), "==", "=", 1)
		}
	}
	if at <= e.from || at+1 >= e.to {
		return c, false
	}
	right := e.st.slice(at+1, e.to)
	c.Left, c.Right = e.st.slice(e.from, at), []Expr{right}
	switch c.Operator {
	case "between":
		bounds := right.split("and")
		c.Right = bounds
		return c, len(bounds) == 2
	case "in":
		inner := right.Unwrap()
		if c.Right = []Expr{inner}; inner.Query() == nil {
			c.Right = inner.split(",")
		}
		return c, inner != right && len(c.Right) > 0
	}
	return c, true
}

// Query returns the subquery that e is, or nil.
func (e Expr) Query() *Query {
	if e = e.Unwrap(); e.Empty() {
		return nil
	}
	return e.st.queries[e]
}

// Column reads e as a bare column.
func (e Expr) Column() (Column, bool) {
	e = e.Unwrap()
	if columns := e.Columns(); len(columns) == 1 && columns[0].Expr == e {
		return columns[0], true
	}
	return Column{}, false
}

// notColumns are the words of an expression that name no column.
var notColumns = strings.Fields(`and or not in is null true false between like ilike rlike regexp escape case when then
	else end as distinct div interval over partition by order asc desc nulls rows range unbounded preceding following
	current row current_date current_timestamp exists filter where from for all any both leading trailing`)

// Columns lists the columns that it refers to, leaving out subqueries.
func (e Expr) Columns() []Column {
	var columns []Column
	st := e.st
	for i := e.from; i < e.to; i++ {
		switch {
		case st.is(i, "(") && st.startsQuery(i+1):
			i = st.partner[i]
		case st.is(i, "as"): // a type or an alias
			i++
		case st.is(i, "interval") && i+2 < e.to && !st.isName(i+1):
			for i++; i+1 < e.to && (st.code[i].kind == kindSymbol || st.isUnit(i+1)); {
				i++
			}
		case st.isName(i) && !st.is(i-1, ".", ":", "::"):
			name := st.dotted(i, e.to)
			typedLiteral := name.to < e.to && st.code[name.to].kind == kindString
			field := st.is(i-2, "extract") && st.is(i-1, "(")
			if !typedLiteral && !field && !st.is(name.to, "(", ".") && !st.keyword(i, notColumns...) {
				column := Column{Expr: name, Name: unquote(st.text(name.to - 1))}
				if name.to-name.from > 1 {
					column.Qualifier = unquote(st.text(name.to - 3))
				}
				columns = append(columns, column)
			}
			i = name.to - 1
		}
	}
	return columns
}

// Mentions reports whether it refers to a column of one of these names.
func (e Expr) Mentions(names ...string) bool {
	return slices.ContainsFunc(e.Columns(), func(c Column) bool { return c.Is(names...) })
}

// Is reports whether the column has one of these names, in any letter case.
func (c Column) Is(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, c.Name) })
}

// Calls lists the function calls in it, outer ones first, leaving out subqueries.
func (e Expr) Calls() []Call {
	var calls []Call
	st := e.st
	for i := e.from; i+1 < e.to; i++ {
		switch {
		case st.is(i, "(") && st.startsQuery(i+1):
			i = st.partner[i]
		case st.isName(i) && st.is(i+1, "(") && !st.is(i, notColumns...) && !st.is(i-1, "as"):
			end := st.next(i + 1)
			call := Call{Expr: st.slice(i, end), Name: strings.ToLower(st.text(i)), Distinct: st.is(i+2, "distinct")}
			args := st.slice(i+2, end-1)
			if call.Distinct {
				args.from++
			}
			call.Args = args.split(",")
			if end < e.to && st.is(end, "over", "filter", "within", "ignore", "respect") {
				call.Suffix = strings.ToLower(st.text(end))
			}
			calls = append(calls, call)
		}
	}
	return calls
}

// Call reads e as one function call.
func (e Expr) Call() (Call, bool) {
	e = e.Unwrap()
	if calls := e.Calls(); len(calls) > 0 && calls[0].Expr == e {
		return calls[0], true
	}
	return Call{}, false
}

// Literal returns the text of a number, or of a string between its quotes,
// where e is one and holds no escape or variable. DATE '…' counts as a string.
func (e Expr) Literal() (value string, quoted, ok bool) {
	if e.to-e.from == 2 && e.st.is(e.from, "date", "timestamp") {
		e.from++
	}
	if e.to-e.from != 1 {
		return "", false, false
	}
	text := e.Text()
	if e.st.code[e.from].kind == kindString && closers(rune(text[0])) != "" && !strings.ContainsAny(text, `\${%`) {
		return text[1 : len(text)-1], true, true
	}
	return text, false, e.st.code[e.from].kind == kindNumber
}

func (st *Statement) isName(i int) bool {
	return i < len(st.code) && (st.code[i].kind == kindWord || st.code[i].kind == kindQuoted)
}

func (st *Statement) isUnit(i int) bool {
	unit := strings.TrimSuffix(strings.ToLower(st.text(i)), "s")
	return slices.Contains([]string{"year", "month", "week", "day", "hour", "minute", "second", "to"}, unit)
}

// dotted returns the name that starts at i, with all of its parts.
func (st *Statement) dotted(i, limit int) Expr {
	end := i + 1
	for end+1 < limit && st.is(end, ".") && (st.isName(end+1) || st.code[end+1].kind == kindVariable) {
		end += 2
	}
	return st.slice(i, end)
}

// name returns a dotted name without its backticks.
func (e Expr) name() string {
	var out strings.Builder
	for i := e.from; i < e.to; i++ {
		out.WriteString(unquote(e.st.text(i)))
	}
	return out.String()
}

// Words returns the names and string values in it, in lower case.
func (e Expr) Words() []string {
	var words []string
	for i := e.from; i < e.to; i++ {
		if kind := e.st.code[i].kind; kind != kindSymbol {
			words = append(words, strings.ToLower(strings.Trim(e.st.text(i), "`'\"")))
		}
	}
	return words
}
