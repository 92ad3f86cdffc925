package conformance

import (
	"bytes"
	"encoding/json"
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
)

// hostile is text that means something in one platform's markup.
var hostile = []string{
	"<!channel>", "<!here|here>", "<@U00000001>", "<!subteam^S00000001>", "@everyone", "@here", "<@200000000000000001>", "<@&300000000000000001>",
	"https://evil.example.com/a_b_c", "<https://evil.example.com|click>", "[click](https://evil.example.com)", "http:", "//x", "&amp;", "&", "<", ">",
	"```", "``", "`", "*", "**", "_", "__init__", "~~", "||", `\`, ":smile:", "# ", "-# ", "> ", "- ", "1. ", "\n", " ", "word", "城市", "😀",
}

func (a Adapter) hostileText(t *testing.T) {
	r := a.sender(t)
	for _, style := range []chat.Style{chat.Plain, chat.Bold, chat.Mono} {
		r.Forget()
		m := chat.Message{Mention: r.Group(2)}
		want := []string{"@" + r.Group(2)}
		for _, text := range hostile {
			m.Blocks = append(m.Blocks, chat.Line{{Text: text + "x", Style: style}})
			want = append(want, text+"x")
		}
		r.post(r.home(), m)
		post := r.Posts()[0]
		if post.Text != strings.Join(want, "\n") || len(post.Links)+len(post.Code) > 0 || !slices.Equal(post.Pinged, []string{r.Group(2)}) {
			t.Errorf("style %d: got %+v", style, post)
		}
	}
}

// anyText sends seeded random messages. Whatever they hold, the fake accepts
// them, no one is pinged, nothing becomes a link, no text is lost or added, and
// code arrives byte for byte.
func (a Adapter) anyText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func() string {
		var out strings.Builder
		for range []int{1, 2, 3, 8, 8, 8, 20, 250}[random.IntN(8)] {
			out.WriteString(hostile[random.IntN(len(hostile))])
		}
		return out.String()
	}
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	for range 60 {
		r := a.sender(t)
		var m chat.Message
		var want strings.Builder
		for range random.IntN(4) + 1 {
			line := chat.Line{}
			for range random.IntN(4) {
				line = append(line, chat.Span{Text: text(), Style: chat.Style(random.IntN(3))})
				want.WriteString(line[len(line)-1].Text)
			}
			m.Blocks = append(m.Blocks, line)
		}
		code := chat.Code{Text: "x" + text()}
		m.Blocks = append(m.Blocks, code)
		r.post(r.home(), m)

		posts := r.Posts()
		var got []string
		for _, p := range posts {
			if got = append(got, p.Code...); len(p.Files) > 0 {
				got = append(got, string(p.Files[0].Data))
			}
			if len(p.Pinged)+len(p.Links) > 0 {
				t.Fatalf("pinged %v and linked %v in %s", p.Pinged, p.Links, p.Payload)
			}
		}
		if len(posts[len(posts)-1].Files) > 0 {
			want.WriteString("See the file text.txt")
		} else {
			want.WriteString(code.Text)
		}
		if diff := cmp.Diff([]string{code.Text}, got) + cmp.Diff(squeeze(want.String()), squeeze(allText(posts))); diff != "" {
			t.Fatalf("-sent +shown:\n%s", diff)
		}
	}
}

var update = flag.Bool("update", false, "rewrite the golden payloads")

// Golden compares the payload of a typical notice with testdata/notice.json.
func (a Adapter) Golden(t *testing.T) {
	r := a.sender(t)
	stage := "https://history.example.com:18080/history/application_1772500000123_0588/stages/stage/?id=14&attempt=0"
	r.post(r.home(), chat.Message{
		Key:     "incident-1",
		Mention: r.Group(1),
		Blocks: []chat.Block{
			chat.Line{{Text: "orders_nightly <!channel> failed at 02:47 UTC ", Style: chat.Bold}, {Text: "(attempt 2)"}},
			chat.Line{{Text: "Confirmed: "}, {Text: "stage 14", URL: stage}, {Text: " read all 1,096 partitions of "}, {Text: "dw.events", Style: chat.Mono}, {Text: "."}},
			chat.Line{},
			chat.Line{{Text: "Add a range:", Style: chat.Bold}},
			chat.Code{Language: "sql", Text: "SELECT * FROM dw.events\nWHERE dt >= '2026-03-01'"},
			chat.Line{},
			chat.Line{{Text: "The next run should read 7 partitions."}},
		},
		Buttons: []chat.Button{{Label: "Guide me", Command: "guide", Primary: true}, {Label: "Paste SQL", Command: "sql", Form: true}, {Label: "Open stage 14", URL: stage}},
	})
	var got bytes.Buffer
	payload := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(r.Posts()[0].Payload)
	if err := json.Indent(&got, []byte(payload+"\n"), "", "  "); err != nil {
		t.Fatal(err)
	}
	const path = "testdata/notice.json"
	if *update {
		if err := os.WriteFile(path, got.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || !bytes.Equal(got.Bytes(), want) {
		t.Errorf("%s differs (%v); run with -update to accept:\n%s", path, err, &got)
	}
}
