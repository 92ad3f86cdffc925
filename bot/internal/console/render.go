package console

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
)

// Text renders a message's lines, code and links for a terminal or a file.
func Text(m chat.Message) string {
	return render(m, func(s chat.Span) string {
		switch {
		case s.URL != "":
			return s.Text + " <" + s.URL + ">"
		case s.Style == chat.Mono:
			return "`" + s.Text + "`"
		}
		return s.Text
	}, "\n", func(c chat.Code) string {
		return "    " + strings.ReplaceAll(strings.TrimRight(c.Text, "\r\n"), "\n", "\n    ") + "\n"
	})
}

var (
	markdownSpecial = regexp.MustCompile("[\\\\`*\\[\\]<>|~&#]|\\b_|_\\b")
	backticks       = regexp.MustCompile("`+")
	// A zero-width space after the @ keeps a ticket system from paging anyone.
	mentions    = strings.NewReplacer("@", "@\u200b")
	urlBrackets = strings.NewReplacer("(", "%28", ")", "%29", " ", "%20", "<", "%3C", ">", "%3E")
)

// Markdown renders them for a ticket or a pull request.
func Markdown(m chat.Message) string {
	return render(m, func(s chat.Span) string {
		text := mentions.Replace(markdownSpecial.ReplaceAllString(s.Text, `\$0`))
		switch trimmed := strings.TrimSpace(text); {
		case s.URL != "":
			return "[" + text + "](" + urlBrackets.Replace(s.URL) + ")"
		case s.Style == chat.Mono && strings.Contains(s.Text, "`"):
			return fence(s.Text, 1) + " " + s.Text + " " + fence(s.Text, 1)
		case s.Style == chat.Mono:
			return "`" + s.Text + "`"
		case s.Style == chat.Bold && trimmed != "":
			return strings.Replace(text, trimmed, "**"+trimmed+"**", 1)
		}
		return text
	}, "  \n", func(c chat.Code) string {
		return fmt.Sprintf("%[1]s%s\n%s\n%[1]s\n", fence(c.Text, 3), c.Language, strings.TrimRight(c.Text, "\r\n"))
	})
}

// fence is longer than any run of backticks in the text, so the text cannot close it.
func fence(text string, length int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		length = max(length, len(run)+1)
	}
	return strings.Repeat("`", length)
}

func render(m chat.Message, span func(chat.Span) string, lineEnd string, code func(chat.Code) string) string {
	var out strings.Builder
	for _, block := range m.Blocks {
		switch block := block.(type) {
		case chat.Line:
			for _, s := range block {
				out.WriteString(span(s))
			}
			out.WriteString(lineEnd)
		case chat.Code:
			out.WriteString(code(block))
		}
	}
	for _, button := range m.Buttons {
		if button.URL != "" {
			out.WriteString(span(chat.Span{Text: button.Label, URL: button.URL}) + lineEnd)
		}
	}
	return Printable(out.String())
}

// Printable drops control characters, with which log text could drive the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}
