package spark

import (
	"regexp"
	"strings"
)

var (
	sqlStart = regexp.MustCompile("^(?:[\\s(\ufeff;]|```(?:sql)?|--[^\n]*\n|/\\*(?s:.*?)\\*/)*" +
		`(?:select\b|with\s+\S+(?:\s+\S+)?\s*(?:as\b|\()|insert\s+(?:into|overwrite)\b|merge\s+into\b|delete\s+from\b|update\s+\S+(?:\s+\S+){0,2}\s+set\b|from\s+\S+[^;]{0,200}\b(?:insert|select)\b|` +
		`(?:create|alter|drop|replace|refresh|truncate|cache|analyze)\s+(?:\w+\s+){0,4}(?:table|view|function|database|schema)\b|use\s+\S+\s*;|set\s+[\w.:-]+\s*=|add\s+(?:jar|file)\b|explain\s)`)
	optionsWord = regexp.MustCompile(`(?:options|properties|credentials?|encryption)\s*$`)
)

// sqlCode returns the stretches of a lower-case script in which a name is a
// column's: all but comments, the insides of literals, option lists and SET
// statements. It returns nothing for text that does not start as SQL.
func sqlCode(text string) []span {
	if !sqlStart.MatchString(text[:min(len(text), 16<<10)]) {
		return nil
	}
	var code []span
	from, options, fresh := 0, 0, true // options counts the brackets open in an option list
	leave := func(at, until int) {
		if options == 0 {
			code, from = append(code, span{from, at}), until
		}
	}
	// until returns the offset just past the next occurrence of end.
	until := func(at int, end string) int {
		if i := strings.Index(text[at:], end); i >= 0 {
			return at + i + len(end)
		}
		return len(text)
	}
	for i := 0; i < len(text); {
		c, next := text[i], i+1
		switch {
		case strings.HasPrefix(text[i:], "--"):
			next = until(i, "\n")
			leave(i, next)
		case strings.HasPrefix(text[i:], "/*"):
			next = until(i+2, "*/")
			leave(i, next)
		case c == '\'' || c == '"':
			for next < len(text) && text[next] != c {
				if text[next] == '\\' {
					next++
				}
				next++
			}
			next = min(next+1, len(text))
			leave(i+1, next)
		case fresh && strings.HasPrefix(text[i:], "set") && i+3 < len(text) && text[i+3] <= ' ':
			next = until(i, ";")
			leave(i, next)
		case c == '(' && (options > 0 || optionsWord.MatchString(text[max(0, i-20):i])):
			leave(i, next)
			options++
		case c == ')' && options > 0:
			options, from = options-1, next
		default:
			fresh = c == ';' || fresh && (c <= ' ' || c == '`' || c > '~')
		}
		i = next
	}
	leave(len(text), len(text))
	return code
}
