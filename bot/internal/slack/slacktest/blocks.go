package slacktest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat/chattest"
)

// node is a block or any of its elements.
type node struct {
	Type, URL, Value, Range string

	BlockID  string          `json:"block_id"`
	ActionID string          `json:"action_id"`
	GroupID  string          `json:"usergroup_id"`
	UserID   string          `json:"user_id"`
	Text     json.RawMessage // a string, or a text object
	Elements []node
	Element  *node
	Label    label
}

type label struct{ Type, Text string }

type view struct {
	Type            string
	Title, Submit   label
	PrivateMetadata string `json:"private_metadata"`
	Blocks          []node
}

func length(text string) int { return utf8.RuneCountInString(text) }

func within(what, text string, limit int) error {
	if n := length(text); n == 0 || n > limit {
		return fmt.Errorf("%s must be 1 to %d characters, not %d", what, limit, n)
	}
	return nil
}

func (l label) check(what string, limit int) error {
	if l.Type != "plain_text" {
		return fmt.Errorf("%s must be plain_text", what)
	}
	return within(what, l.Text, limit)
}

func (v *view) check() error {
	if v.Type != "modal" || len(v.Blocks) == 0 || v.Blocks[0].Type != "input" || v.Blocks[0].Element == nil {
		return errors.New("the view must be a modal that starts with an input")
	}
	return errors.Join(v.Title.check("the title", 24), v.Submit.check("submit", 24),
		v.Blocks[0].Label.check("the label", 2000), within("private_metadata", v.PrivateMetadata, 3000))
}

var pings = regexp.MustCompile(`<(?:!subteam\^|[!@])(\w+)`)

// read checks a message and returns it as people see it, or Slack's error code and the reason.
func read(text string, blocks []byte) (post chattest.Post, code string, err error) {
	var nodes []node
	switch {
	case strings.TrimSpace(text) == "":
		return post, "no_text", errors.New("a notification needs text")
	case len(text) > 4000:
		return post, "msg_too_long", fmt.Errorf("%d bytes of text", len(text))
	case len(blocks) > 13000:
		return post, "msg_blocks_too_long", fmt.Errorf("%d bytes of blocks", len(blocks))
	case json.Unmarshal(blocks, &nodes) != nil || len(nodes) == 0 || len(nodes) > 50:
		return post, "invalid_blocks", fmt.Errorf("want 1 to 50 blocks: %.200s", blocks)
	}
	r := &reader{ids: map[string]bool{}}
	for _, n := range nodes {
		if err := r.block(n); err != nil {
			return post, "invalid_blocks", err
		}
	}
	for _, match := range pings.FindAllStringSubmatch(text, -1) {
		r.post.Pinged = append(r.post.Pinged, match[1])
	}
	payload, err := json.Marshal(object{"text": text, "blocks": json.RawMessage(blocks)})
	r.post.Text, r.post.Payload = strings.Join(r.paragraphs, "\n"), string(payload)
	return r.post, "", err
}

type reader struct {
	post       chattest.Post
	paragraphs []string
	ids        map[string]bool
}

func (r *reader) unique(id string) error {
	if r.ids[id] || len(id) > 255 {
		return fmt.Errorf("the id %q is repeated or too long", id)
	}
	r.ids[id] = id != ""
	return nil
}

// block knows only the blocks that the bot has reason to send. A mrkdwn section
// could ping people, so it is refused here though Slack would take it.
func (r *reader) block(n node) error {
	kind, known := map[string]struct {
		read  func(node) error
		limit int
	}{"rich_text": {r.richText, 1000}, "actions": {r.button, 25}, "context": {r.footnote, 10}}[n.Type]
	if !known || len(n.Elements) == 0 || len(n.Elements) > kind.limit {
		return fmt.Errorf("a %s block with %d elements", n.Type, len(n.Elements))
	}
	err := r.unique(n.BlockID)
	for _, element := range n.Elements {
		if element.ActionID != "" {
			err = cmp.Or(err, r.unique(n.BlockID+"/"+element.ActionID))
		}
		err = cmp.Or(err, kind.read(element))
	}
	return err
}

func (r *reader) richText(n node) error {
	if n.Type != "rich_text_section" && n.Type != "rich_text_preformatted" || len(n.Elements) == 0 {
		return fmt.Errorf("a %s with %d elements", n.Type, len(n.Elements))
	}
	var out strings.Builder
	for _, e := range n.Elements {
		var text string
		_ = json.Unmarshal(e.Text, &text)
		switch e.Type {
		case "text":
		case "link":
			r.post.Links, text = append(r.post.Links, e.URL), cmp.Or(text, e.URL)
		case "usergroup", "user", "broadcast":
			who := cmp.Or(e.GroupID, e.UserID, e.Range)
			r.post.Pinged, text = append(r.post.Pinged, who), "@"+who
		default:
			return fmt.Errorf("unknown element %q", e.Type)
		}
		if text == "" {
			return errors.New("text must not be empty")
		}
		out.WriteString(text)
	}
	if n.Type == "rich_text_preformatted" {
		r.post.Code = append(r.post.Code, out.String())
	}
	r.paragraphs = append(r.paragraphs, out.String())
	return nil
}

func (r *reader) button(n node) error {
	var text label
	if json.Unmarshal(n.Text, &text) != nil || n.Type != "button" || length(n.Value) > 2000 || length(n.URL) > 3000 ||
		n.URL != "" && (!strings.HasPrefix(n.URL, "http") || strings.Contains(n.URL, " ")) {
		return fmt.Errorf("bad button %.300s", n.Text)
	}
	r.post.Buttons = append(r.post.Buttons, chattest.Button{Label: text.Text, URL: n.URL, ID: n.ActionID, Value: n.Value})
	return text.check("a button's text", 75)
}

func (r *reader) footnote(n node) error {
	text := label{Type: n.Type}
	_ = json.Unmarshal(n.Text, &text.Text)
	r.paragraphs = append(r.paragraphs, text.Text)
	return text.check("context", 3000)
}
