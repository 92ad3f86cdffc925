package discord

import (
	"regexp"
	"strings"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
)

var highlighters = map[string]string{"sql": "sql", "diff": "diff", "python": "python", "scala": "scala", "shell": "bash"}

// markdown renders a Line, or a Code that holds no fence.
func markdown(block chat.Block) string {
	var out strings.Builder
	switch b := block.(type) {
	case chat.Code:
		return "```" + highlighters[b.Language] + "\n" + b.Text + "\n```"
	case chat.Line:
		for _, span := range b {
			out.WriteString(styled(span))
		}
	}
	return out.String()
}

func styled(span chat.Span) string {
	// Markers count only when they touch the text.
	core := strings.TrimSpace(span.Text)
	if core == "" {
		return span.Text
	}
	before, after, _ := strings.Cut(span.Text, core)
	switch {
	case span.URL != "":
		core = masked(core, span.URL)
	case span.Style == chat.Mono:
		core = mono(core)
	case span.Style == chat.Bold:
		core = "**" + escape(core) + "**"
	default:
		core = escape(core)
	}
	return before + core + after
}

var (
	markup = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "~", `\~`, "`", "\\`", "|", `\|`,
		"[", `\[`, "]", `\]`, "<", `\<`, "@", `\@`)
	// These are escaped only where they mean something, since a phone's
	// notification may show the backslashes.
	lineMarker   = regexp.MustCompile(`(?m)^(\s*)([>#+-])`)
	numberMarker = regexp.MustCompile(`(?m)^(\s*\d+)\.(\s|$)`)
	linkOrEmoji  = regexp.MustCompile(`:(/|[a-zA-Z][\w\\+-]*:|\d{3,}:)`)
)

// escape makes text show as it is, with no style, heading, list, link, emoji or mention.
func escape(text string) string {
	text = markup.Replace(text)
	text = lineMarker.ReplaceAllString(text, `$1\$2`)
	text = numberMarker.ReplaceAllString(text, `$1\.$2`)
	return linkOrEmoji.ReplaceAllStringFunc(text, func(match string) string { return strings.ReplaceAll(match, ":", `\:`) })
}

// mono relies on backticks, between which a backslash escapes nothing.
func mono(text string) string {
	switch {
	case strings.Contains(text, "``") || strings.Contains(text, "\n"):
		return escape(text)
	case strings.Contains(text, "`"):
		return "`` " + text + " ``"
	}
	return "`" + text + "`"
}

// masked renders a link. Discord switches escapes off inside a label, and does
// not mask a label that looks like an address.
func masked(label, address string) string {
	switch {
	case label == address:
		return "<" + address + ">"
	case strings.ContainsAny(label, "[]`\\<@\n") || strings.Contains(label, ":/"):
		return escape(label) + " ([link](<" + address + ">))"
	case strings.ContainsAny(label, "*_~|"):
		label = "`" + label + "`"
	}
	return "[" + label + "](<" + address + ">)"
}
