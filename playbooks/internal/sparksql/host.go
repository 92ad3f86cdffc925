package sparksql

import (
	"regexp"
	"strings"
)

// region is a stretch of the text that holds SQL: all of a .sql file, or the
// inside of one string in a Python or Scala program.
type region struct {
	from, to int
	// quote is the host's delimiter, and empty in a .sql file.
	quote string
	// escaped says that the host reads backslashes before Spark does.
	escaped bool
}

var (
	programSign = regexp.MustCompile(`(?m)^\x{FEFF}?[ \t]*(?:import [\w.]+|from [\w.]+ import |(?:[^-\s][^\n]*)?\b\w+\s*\.sql\()`)
	scalaSign   = regexp.MustCompile(`(?m)^\s*(?:import org\.apache|val \w+|object \w+)`)
	sqlStart    = regexp.MustCompile(`^(?is)(?:\s|\\\r?\n|\\n|\(|--[^\n]*\n|/\*.*?\*/)*(?:select|with|insert|create|cache|from|merge|replace)\s`)
	scriptStart = regexp.MustCompile(`^(?is)\x{FEFF}?(?:\s|--[^\n]*\n|/\*.*?\*/)*(?:select|insert|create|set|use|with\s+\w+\s+as\s*\()\s`)
	continued   = regexp.MustCompile(`^[\s\\]*(?:\+|[a-zA-Z]{0,2}["']|\.stripMargin)`)
)

func isProgram(text string) bool {
	return !scriptStart.MatchString(text) && programSign.MatchString(text)
}

// programRegions finds the strings that hold a whole statement. One that is
// joined to other strings is left out, as its clauses may go on elsewhere.
func programRegions(text string) []region {
	scala := scalaSign.MatchString(text)
	comment := "#"
	if scala {
		comment = "//"
	}
	var regions []region
	for i := 0; i < len(text); {
		switch {
		case strings.HasPrefix(text[i:], comment):
			i += lineEnd(text[i:], false)
		case text[i] == '"' || text[i] == '\'':
			r := programString(text, i, scala)
			i = min(len(text), r.to+len(r.quote))
			if sqlStart.MatchString(text[r.from:r.to]) && !continued.MatchString(text[i:]) {
				regions = append(regions, r)
			}
		default:
			i++
		}
	}
	return regions
}

func programString(text string, at int, scala bool) region {
	quote := text[at : at+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text[at:], triple) {
		quote = triple
	}
	prefix := strings.ToLower(text[len(strings.TrimRightFunc(text[:at], isWordRune)):at])
	r := region{from: at + len(quote), quote: quote, escaped: !strings.Contains(prefix, "r")}
	if scala && len(quote) == 3 {
		r.escaped = prefix == "s" || prefix == "f"
	}
	for r.to = r.from; r.to < len(text); r.to++ {
		if strings.HasPrefix(text[r.to:], quote) || len(quote) == 1 && text[r.to] == '\n' {
			break
		}
		if text[r.to] == '\\' && (r.escaped || !scala) && r.to+1 < len(text) {
			r.to++
			if strings.HasPrefix(text[r.to:], "\r\n") {
				r.to++
			}
		}
	}
	return r
}
