package discordtest

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat/chattest"
)

var (
	escaped    = regexp.MustCompile(`^\\([^0-9A-Za-z\s])`)
	fenced     = regexp.MustCompile("^(?s)```(?:[a-z]*\n)?(.*?)\n?```")
	inlineCode = regexp.MustCompile("^(?s)(?:`` ?(.+?) ?``|`([^`]+)`)")
	maskedLink = regexp.MustCompile(`^\[([^\[\]]+)\]\(<?(https?://[^\s<>()]+)>?\)`)
	bareLink   = regexp.MustCompile(`^(?:<(https?://[^\s>]+)>|(https?://[^\s<]+))`)
	tag        = regexp.MustCompile(`^<(?:@[!&]?|#)(\d+)>`)
	lineMarker = regexp.MustCompile(`^(?:#{1,3}|-#|>|>>>|-|\d+\.) `)
	styleMark  = regexp.MustCompile(`^(?:[*_]|~~|\|\|)`)
)

// show reads markdown roughly as Discord's client does. It drops every marker
// that is not escaped, paired or not, so that a missing escape shows as lost text.
func show(content string) (post chattest.Post) {
	var out strings.Builder
	for rest := content; rest != ""; {
		var m []string
		take := func(pattern *regexp.Regexp) bool {
			if m = pattern.FindStringSubmatch(rest); m != nil {
				rest = rest[len(m[0]):]
			}
			return m != nil
		}
		done := content[:len(content)-len(rest)]
		switch {
		case take(escaped):
			out.WriteString(m[1])
		case take(fenced):
			post.Code = append(post.Code, m[1])
			out.WriteString(m[1])
		case take(inlineCode):
			out.WriteString(m[1] + m[2])
		case take(maskedLink):
			post.Links = append(post.Links, m[2])
			out.WriteString(show(strings.ReplaceAll(m[1], `\`, `\\`)).Text) // escapes are off in a label
		case take(bareLink):
			post.Links = append(post.Links, m[1]+m[2])
			out.WriteString(m[1] + m[2])
		case take(tag):
			out.WriteString("@" + m[1])
		case (done == "" || strings.HasSuffix(done, "\n")) && take(lineMarker), take(styleMark):
		default:
			_, size := utf8.DecodeRuneInString(rest)
			out.WriteString(rest[:size])
			rest = rest[size:]
		}
	}
	post.Text = out.String()
	return post
}
