package eventlog

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	goccy "github.com/goccy/go-json"
	"pgregory.net/rapid"
)

func taskLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, `{"Event":"SparkListenerTaskEnd"`) || strings.HasPrefix(line, `{"Event":"SparkListenerTaskStart"`) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// scansAsTheLibrary fails if the scanner takes a line and reads it otherwise
// than encoding/json does. It reports whether the scanner took it.
func scansAsTheLibrary(t rapid.TB, line string) bool {
	var got, want taskEvent
	if !new(taskScanner).scan([]byte(line), &got) {
		return false
	}
	if err := json.Unmarshal([]byte(line), &want); err != nil {
		t.Fatalf("the scanner took a line that the library refuses (%v): %s", err, line)
	}
	want.Info.Accumulables = slices.DeleteFunc(want.Info.Accumulables, func(a accumulable) bool { return a.Metadata != "sql" })
	if len(got.Info.Accumulables)+len(want.Info.Accumulables) == 0 {
		got.Info.Accumulables, want.Info.Accumulables = nil, nil
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("scanned %+v\nwant    %+v\nfrom %s", got, want, line)
	}
	return true
}

// checkScanner also guards the speed: the scanner must take every usual line.
func checkScanner(t *testing.T, pattern string) {
	const mostLines = 60
	paths := must(filepath.Glob(pattern))
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		lines := taskLines(plainText(must(os.ReadFile(path))))
		for i := 0; i < len(lines); i += len(lines)/mostLines + 1 {
			if !scansAsTheLibrary(t, lines[i]) && strings.Contains(lines[i], `{"Reason":"Success"}`) {
				t.Errorf("%s: the scanner gave up on %s", path, lines[i])
				break
			}
		}
	}
}

func TestScannerOnLabLogs(t *testing.T) { checkScanner(t, labEvents+"/*.zstd") }

func TestRealScannerOnPublicLogs(t *testing.T) {
	shared := os.Getenv("SPARKDIAG_TEST_SHARED")
	if shared == "" {
		t.Skip("SPARKDIAG_TEST_SHARED is not set")
	}
	checkScanner(t, filepath.Join(shared, "cases/public/events/*.zstd"))
}

func TestScannerOnAlteredLines(t *testing.T) {
	lines := taskLines(plainText(recorded("whole.zstd")))
	digits, value := regexp.MustCompile(`\d+`), regexp.MustCompile(`:("[^"]*"|\d+|true|false|\[\])`)
	odd := []string{
		`null`, `true`, `-7`, `1.5`, `2e3`, `99999999999999999999`, `"12"`, `"-3"`, `""`, `"é"`, `"\u00e9"`, `"a\"b"`, `"a\\"`, `"}],{"`,
		`[]`, `{}`, `[1,[2,{"Task ID":3}]]`, `{"Stage ID":9}`, ` 1`, `1,"New Field":{"Index":4}`, ``, `[`, `1}`,
	}
	alter := func(t *rapid.T) bool {
		line := lines[rapid.IntRange(0, len(lines)-1).Draw(t, "line")]
		// Every figure differs, so a field that is read from the wrong key shows.
		n := rapid.Int64Range(1, 1e15).Draw(t, "first figure")
		line = digits.ReplaceAllStringFunc(line, func(string) string { n++; return string(must(json.Marshal(n))) })
		for range rapid.IntRange(0, 2).Draw(t, "changes") {
			at := rapid.SampledFrom(value.FindAllStringIndex(line, -1)).Draw(t, "value")
			line = line[:at[0]+1] + rapid.SampledFrom(odd).Draw(t, "new value") + line[at[1]:]
		}
		return scansAsTheLibrary(t, line)
	}
	taken, lineTaken := 0, rapid.Custom(alter)
	const seeds = 1000
	for seed := range seeds {
		if lineTaken.Example(seed) {
			taken++
		}
	}
	if taken < seeds/4 || taken == seeds {
		t.Errorf("the scanner took %d of %d lines, so they do not try both of its paths", taken, seeds)
	}
}

// BenchmarkTaskEnd is the measurement behind the scanner and the choice of library.
func BenchmarkTaskEnd(b *testing.B) {
	lines := taskLines(plainText(recorded("whole.zstd")))
	line := []byte(lines[len(lines)-1])
	var scanner taskScanner
	for _, decoder := range []struct {
		name   string
		decode func(*taskEvent) bool
	}{
		{"scanner", func(e *taskEvent) bool { scanner.reset(); return scanner.scan(line, e) }},
		{"goccy", func(e *taskEvent) bool { return goccy.Unmarshal(line, e) == nil }},
		{"standard", func(e *taskEvent) bool { return json.Unmarshal(line, e) == nil }},
	} {
		b.Run(decoder.name, func(b *testing.B) {
			b.SetBytes(int64(len(line)))
			var e taskEvent
			for b.Loop() {
				if e = (taskEvent{}); !decoder.decode(&e) {
					b.Fatal("the line was not decoded")
				}
			}
		})
	}
}
