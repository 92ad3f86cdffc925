package sparksql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	reserved  = slices.Concat(notColumns, joinWords, strings.Fields(
		`select group having limit union except intersect minus on using lateral table with cast user current_user to`))
)

// Name quotes a column's name where Spark needs it quoted.
func Name(name string) string {
	if plainName.MatchString(name) && !slices.Contains(reserved, strings.ToLower(name)) {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// TableName quotes each part of a dotted name that needs it.
func TableName(name string) string {
	parts := strings.Split(name, ".")
	for i, part := range parts {
		parts[i] = Name(part)
	}
	return strings.Join(parts, ".")
}

func unquote(name string) string {
	if len(name) < 2 || name[0] != '`' {
		return name
	}
	return strings.ReplaceAll(name[1:len(name)-1], "``", "`")
}

// String returns a literal that Spark reads as exactly this value. Before 4.1
// Spark drops a doubled quote, so quotes take a backslash. Variables and Jinja
// are expanded even inside strings, so their openers are spelt by number.
func String(value string) string { return quoteString(value, "") }

// String is like the function String, and also survives the quoting of the
// program that the statement sits in.
func (st *Statement) String(value string) string {
	if !st.InProgram() {
		return String(value)
	}
	literal := quoteString(value, `'"{}$%`)
	if st.region.escaped {
		return strings.ReplaceAll(literal, `\`, `\\`)
	}
	return literal
}

func quoteString(value, byNumber string) string {
	var out strings.Builder
	out.WriteByte('\'')
	for i, r := range value {
		opener := r == '{' && (strings.HasSuffix(value[:i], "$") || strings.IndexAny(value[i+1:], "{%#") == 0)
		switch {
		case r < ' ' || r == '`' || opener || strings.ContainsRune(byNumber, r):
			fmt.Fprintf(&out, `\u%04X`, r)
		case r == '\'' || r == '\\':
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String() + "'"
}
