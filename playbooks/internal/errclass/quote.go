package errclass

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// longestQuote, in characters, is about four lines on a phone.
const longestQuote = 240

var (
	// lead is what Spark puts before a task's own error.
	lead = regexp.MustCompile(`^(?:.*?Lost task \S+ in stage \S+ \(TID [^)]*\)(?: \([^)]*\))?: |Caused by: |: )`)
	// rowValue finds the places where Spark, the JVM and databases print a row's contents.
	rowValue = regexp.MustCompile(`(?i)(the value |input string: |text |duplicate entry |fail to parse |unparseable date: |to float: |with base 10: |invalid input syntax for [\w ]+: )(?:'.*?'|".*?")( |$|\.)` +
		`|(malformed csv record: |in record parsing: |failing row contains |duplicate key value is |\)=)\S.*()`)
)

// quote shortens a line around the phrase that matched it.
func quote(text, phrase string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(phrase), "…")
	first = strings.TrimPrefix(first, "exit code ") // the text may word it otherwise
	text = rowValue.ReplaceAllString(spark.MaskSecrets(text), "${1}${3}[masked]${2}")
	if rest := text[len(lead.FindString(text)):]; rest != "" {
		text = rest
	}
	runes := []rune(text)
	if len(runes) <= longestQuote {
		return text
	}
	// Lowering keeps the number of characters, though not of bytes.
	before, _, found := strings.Cut(strings.ToLower(text), first)
	start := 0
	if at := utf8.RuneCountInString(before); found && at > longestQuote*2/3 {
		start = min(at-longestQuote/4, len(runes)-longestQuote)
	}
	text = string(runes[start : start+longestQuote])
	if start > 0 {
		text = "…" + text
	}
	if start+longestQuote < len(runes) {
		text += "…"
	}
	return text
}
