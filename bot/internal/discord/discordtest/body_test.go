package discordtest

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func parse(fields string) (c call) {
	lenient([]byte(`{"flags":4,`+fields+`}`), &c.body)
	return c
}

func TestRefusesWhatDiscordRefuses(t *testing.T) {
	const button = `{"type":2,"style":1,"label":"Go","custom_id":"a"}`
	row := func(buttons string) string {
		return `"content":"x","components":[{"type":1,"components":[` + buttons + `]}]`
	}
	for fields, accepted := range map[string]bool{
		row(button):     true,
		`"content":" "`: false,
		`"content":"` + strings.Repeat("x", 2001) + `"`:                          false,
		row(button + "," + button):                                               false,
		row(`{"type":2,"style":5,"label":"Go","url":"ftp://example.com"}`):       false,
		row(strings.Replace(button, `"a"`, `"`+strings.Repeat("x", 101)+`"`, 1)): false,
	} {
		if _, err := parse(fields).read(); (err == nil) != accepted {
			t.Errorf("got %v for %.200s", err, fields)
		}
	}
	post, _ := parse(`"content":"@everyone a_b https://example.com"`).read()
	if !slices.Equal(post.Pinged, []string{"everyone"}) || len(post.Links) != 1 || strings.Contains(post.Text, "_") {
		t.Errorf("unescaped text shows as %+v", post)
	}
}

func TestRealSchemaIsApplied(t *testing.T) {
	if os.Getenv("SPARKDIAG_TEST_SHARED") == "" {
		t.Skip("SPARKDIAG_TEST_SHARED is not set")
	}
	if validate(createMessage, []byte(`{"content":7}`)) == nil {
		t.Error("the schema accepts a number as content")
	}
}
