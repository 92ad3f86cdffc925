package diagnose

import (
	"fmt"
	"regexp"
	"strings"
)

// People write etl_* as often as etl_.*, and as a regular expression the first
// would fit only "etl___". So text with no other sign of being one is a glob.
var regexpSign = regexp.MustCompile(`\.[*+?]|[\\^$|+()\[\]{}]`)

// CompilePattern reads a glob or a regular expression that must fit a whole
// name, in any letter case. A name with brackets in it also fits itself.
func CompilePattern(text string) (*regexp.Regexp, error) {
	expr := text
	if !regexpSign.MatchString(text) {
		expr = strings.NewReplacer(".", `\.`, "*", ".*", "?", ".").Replace(text)
	}
	// Compiled alone first, so that a stray bracket cannot undo the anchors.
	if _, err := regexp.Compile(expr); err != nil {
		return nil, fmt.Errorf("%q is not a valid pattern (%w); write one such as etl_* or etl_(orders|items)", text, err)
	}
	return regexp.Compile(`(?is)^(?:` + regexp.QuoteMeta(text) + `|` + expr + `)$`)
}
