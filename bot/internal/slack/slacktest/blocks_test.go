package slacktest

import (
	"slices"
	"strings"
	"testing"
)

func TestRefusesWhatSlackRefuses(t *testing.T) {
	text := func(s string) string {
		return `{"type":"rich_text","elements":[{"type":"rich_text_section","elements":[{"type":"text","text":"` + s + `"}]}]}`
	}
	button := func(label string) string {
		return `{"type":"button","action_id":"a","text":{"type":"plain_text","text":"` + label + `"}}`
	}
	actions := func(buttons string) string { return `{"type":"actions","elements":[` + buttons + `]}` }
	for blocks, want := range map[string]string{
		text("fine") + "," + actions(button("Go")): "",
		text(""):                         "invalid_blocks",
		text(strings.Repeat("x", 14000)): "msg_blocks_too_long",
		strings.Repeat(text("x")+",", 50) + text("x"): "invalid_blocks",
		actions(button("Go") + "," + button("Stop")):  "invalid_blocks",
		actions(button(strings.Repeat("x", 76))):      "invalid_blocks",
	} {
		if _, code, _ := read("text", []byte("["+blocks+"]")); code != want {
			t.Errorf("got %q, want %q for %.200s", code, want, blocks)
		}
	}
	if post, _, _ := read("<!channel> <@U1>", []byte("["+text("x")+"]")); !slices.Equal(post.Pinged, []string{"channel", "U1"}) {
		t.Errorf("unescaped text pinged %v", post.Pinged)
	}
}
