package wire

import (
	"net/url"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
)

// maxLink leaves room for a link and its label in the smallest post.
const maxLink = 1000

// Length counts UTF-16 units, the strictest reading of a limit in "characters".
func Length(text string) int {
	n := 0
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// Clip fits text on one line of at most limit characters, for labels and titles.
func Clip(text string, limit int) string {
	text = strings.Join(strings.Fields(strings.ToValidUTF8(text, "\uFFFD")), " ")
	if Length(text) <= limit {
		return text
	}
	n := 0
	for i, r := range text {
		if n += utf16.RuneLen(r); n >= limit {
			return text[:i] + "…"
		}
	}
	return text
}

// Headline is the first line of a post as plain text.
func (p Post) Headline() string {
	return plainText([]Post{{Blocks: p.Blocks[:1]}})
}

// Link returns an http or https address with everything that could end it
// early in markup percent-encoded, or "" for anything else.
func Link(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || !utf8.ValidString(address) {
		return ""
	}
	return linkEscaper.Replace(address)
}

var linkEscaper = strings.NewReplacer(" ", "%20", "<", "%3C", ">", "%3E", "(", "%28", ")", "%29",
	"`", "%60", "|", "%7C", `\`, "%5C", `"`, "%22", "\n", "%0A", "\r", "%0D", "\t", "%09")

// tidy drops empty spans and unusable links, and joins neighbours of one style,
// whose markers would otherwise run together.
func tidy(line chat.Line) chat.Line {
	var out chat.Line
	for _, span := range line {
		if span.Text == "" {
			span.Text = span.URL
		}
		span.Text = strings.ToValidUTF8(span.Text, "\uFFFD")
		if span.URL = Link(span.URL); len(span.URL) > maxLink {
			span.URL = ""
		}
		last := len(out) - 1
		switch {
		case span.Text == "":
		case last >= 0 && out[last].Style == span.Style && out[last].URL == span.URL:
			out[last].Text += span.Text
		default:
			out = append(out, span)
		}
	}
	return out
}

// halve cuts text of two or more characters near its middle, after the first
// of the separators that occurs there.
func halve(text string, separators ...string) (head, tail string) {
	from, middle := len(text)/4, len(text)/2
	for _, separator := range separators {
		if i := strings.LastIndex(text[from:middle], separator); i >= 0 {
			return text[:from+i+1], text[from+i+1:]
		}
	}
	cut := 0
	for cut == 0 || cut < middle {
		_, size := utf8.DecodeRuneInString(text[cut:])
		if cut > 0 && cut+size == len(text) {
			break
		}
		cut += size
	}
	return text[:cut], text[cut:]
}

func plainText(posts []Post) string {
	var out strings.Builder
	for _, post := range posts {
		for _, block := range post.Blocks {
			switch b := block.(type) {
			case chat.Line:
				for _, span := range b {
					out.WriteString(span.Text)
				}
			case chat.Code:
				out.WriteString(b.Text)
			}
			out.WriteByte('\n')
		}
	}
	return out.String()
}
