// Package sparksql finds statements and clauses in Spark SQL as people keep
// it, and edits spans of that text. It is no full parser: it marks what it
// does not understand, so that callers can decline.
package sparksql

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type kind uint8

const (
	kindSpace kind = iota
	kindComment
	kindHint
	kindWord     // a keyword or a name, which may have variables in it: dw_${env}
	kindQuoted   // `a name`
	kindString   // with its quotes
	kindNumber   // with its suffix: 10L
	kindVariable // ${x}, {{ x }}, {x}, $x or %(x)s
	kindLogic    // {% if x %}
	kindSymbol
)

type token struct {
	kind       kind
	start, end int
	// open marks a string, name or comment that the text ends inside.
	open bool
}

const (
	bom          = "\uFEFF"
	singleCurly  = "‘’"
	doubleCurly  = "“”"
	maxVariable  = 300 // bytes; keeps a stray brace from costing a scan of the whole text
	zeroWidth    = "\u200B\u2060"
	twoByteSigns = "<= >= <> != == || -> => :: |>"
)

var (
	variableStart = regexp.MustCompile(`^(?:\$\{[^{}\n]*\}|\{\{.*?\}\}|\{[\w.\[\]()'" ,:%!+-]*\}|\$[A-Za-z_]\w*|%\(\w+\)[sd])`)
	jinjaInString = regexp.MustCompile(`^\{\{-? *[A-Za-z_].*?\}\}`)
	numberStart   = regexp.MustCompile(`^(?i:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?(?:bd|[lsydf])?)`)
)

// tokenize splits text[from:to] into tokens that cover it exactly. In the
// string of a host program, \n and a backslash at the end of a line are spaces.
func tokenize(text string, from, to int, escaped bool) []token {
	var tokens []token
	for from < to {
		kind, length, open := scan(text[from:to], escaped)
		tokens = append(tokens, token{kind, from, from + length, open})
		from += length
	}
	return tokens
}

func scan(rest string, escaped bool) (_ kind, length int, open bool) {
	first, width := utf8.DecodeRuneInString(rest)
	switch {
	case isSpace(first):
		return kindSpace, len(rest) - len(strings.TrimLeftFunc(rest, isSpace)), false
	case escaped && first == '\\' && len(rest) > 1 && strings.IndexByte("nt\r\n", rest[1]) >= 0:
		return kindSpace, 2, false
	case strings.HasPrefix(rest, "--"):
		return kindComment, lineEnd(rest, escaped), false
	case strings.HasPrefix(rest, "/*+"):
		length, open = until(rest, 3, "*/")
		return kindHint, length, open
	case strings.HasPrefix(rest, "/*"):
		length, open = blockComment(rest)
		return kindComment, length, open
	case strings.HasPrefix(rest, "{#"):
		length, open = until(rest, 2, "#}")
		return kindComment, length, open
	case strings.HasPrefix(rest, "{%"):
		length, open = until(rest, 2, "%}")
		return kindLogic, length, open
	case first == '`':
		length, open = quotedName(rest)
		return kindQuoted, length, open
	case closers(first) != "":
		length, open = quotedString(rest, width, closers(first), escaped)
		return kindString, length, open
	case (first == 'r' || first == 'R') && len(rest) > 1 && (rest[1] == '\'' || rest[1] == '"'):
		length, open = until(rest, 2, rest[1:2])
		return kindString, length, open
	}
	word := wordLength(rest)
	if first == '.' || unicode.IsDigit(first) {
		if number := len(numberStart.FindString(rest)); number > 0 && wordLength(rest[number:]) == 0 {
			return kindNumber, number, false
		}
	}
	switch {
	case word > 0 && word == variableLength(rest):
		return kindVariable, word, false
	case word > 0:
		return kindWord, word, false
	case strings.HasPrefix(rest, "<=>"):
		return kindSymbol, 3, false
	case len(rest) > 1 && rest[1] != ' ' && strings.Contains(twoByteSigns, rest[:2]):
		return kindSymbol, 2, false
	}
	return kindSymbol, width, false
}

func isSpace(r rune) bool {
	return unicode.IsSpace(r) || r > unicode.MaxASCII && strings.ContainsRune(bom+zeroWidth, r)
}

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// closers returns the quotes that end a string which r opens. Chat clients
// curl quotes in pairs, so a curly one inside straight ones is the user's own.
func closers(r rune) string {
	switch {
	case r == '\'' || r == '"':
		return string(r)
	case strings.ContainsRune(singleCurly, r):
		return singleCurly + "'"
	case strings.ContainsRune(doubleCurly, r):
		return doubleCurly + `"`
	}
	return ""
}

func lineEnd(rest string, escaped bool) int {
	for i := range len(rest) {
		if rest[i] == '\r' || rest[i] == '\n' || escaped && strings.HasPrefix(rest[i:], `\n`) {
			return i
		}
	}
	return len(rest)
}

func until(rest string, skip int, closer string) (length int, open bool) {
	i := strings.Index(rest[skip:], closer)
	if i < 0 {
		return len(rest), true
	}
	return skip + i + len(closer), false
}

// blockComment follows nesting, as Spark does from 3.0 on.
func blockComment(rest string) (length int, open bool) {
	depth := 0
	for i := 0; i+1 < len(rest); i++ {
		switch {
		case rest[i:i+2] == "/*" && !strings.HasPrefix(rest[i:], "/*+"):
			depth++
			i++
		case rest[i:i+2] == "*/":
			i++
			if depth--; depth == 0 {
				return i + 1, false
			}
		}
	}
	return len(rest), true
}

func quotedName(rest string) (length int, open bool) {
	for length = 1; ; length++ {
		if length, open = until(rest, length, "`"); open || !strings.HasPrefix(rest[length:], "`") {
			return length, open
		}
	}
}

func quotedString(rest string, i int, closers string, escaped bool) (length int, open bool) {
	for i < len(rest) {
		r, width := utf8.DecodeRuneInString(rest[i:])
		switch {
		case escaped && strings.HasPrefix(rest[i:], `\\\\`):
			width = 4
		case escaped && strings.HasPrefix(rest[i:], `\\`): // the host halves it, and Spark sees an escape
			width = 3
		case r == '\\':
			width = 2
		case r == '{': // Jinja runs first, so its own quotes end nothing
			width = max(1, len(jinjaInString.FindString(rest[i:min(len(rest), i+maxVariable)])))
		case strings.ContainsRune(closers, r):
			return i + width, false
		}
		i += width
	}
	return len(rest), true
}

func variableLength(rest string) int {
	if rest == "" || strings.IndexByte("${%", rest[0]) < 0 {
		return 0
	}
	return len(variableStart.FindString(rest[:min(len(rest), maxVariable)]))
}

func wordLength(rest string) int {
	length := 0
	for length < len(rest) {
		r, width := utf8.DecodeRuneInString(rest[length:])
		if !isWordRune(r) {
			if width = variableLength(rest[length:]); width == 0 {
				break
			}
		}
		length += width
	}
	return length
}

// straighten undoes what chat clients do to code: curly quotes around strings,
// and special spaces between tokens. Spark accepts neither.
func straighten(text string, tokens []token) string {
	var out strings.Builder
	done := 0
	for _, t := range tokens {
		out.WriteString(text[done:t.start])
		done = t.end
		part := text[t.start:t.end]
		first, width := utf8.DecodeRuneInString(part)
		switch {
		case t.kind == kindSpace || t.kind == kindHint:
			part = strings.Map(plainSpace, part)
		case t.kind == kindString && !t.open && first > unicode.MaxASCII:
			quote := closers(first)[len(singleCurly):]
			_, last := utf8.DecodeLastRuneInString(part)
			part = quote + part[width:len(part)-last] + quote
		}
		out.WriteString(part)
	}
	return out.String() + text[done:]
}

func plainSpace(r rune) rune {
	if r > unicode.MaxASCII && string(r) != bom && isSpace(r) {
		return ' '
	}
	return r
}
