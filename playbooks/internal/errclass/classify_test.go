package errclass

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type sample struct {
	Text  string `json:"text"`
	Class Class  `json:"class"`
}

func samples(t testing.TB) []sample {
	t.Helper()
	files, err := filepath.Glob("testdata/*.jsonl")
	if err != nil || len(files) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	var all []sample
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			var s sample
			if err := json.Unmarshal([]byte(line), &s); err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			all = append(all, s)
		}
	}
	return all
}

func TestSamplesGetTheirClass(t *testing.T) {
	for _, s := range samples(t) {
		if got := Classify(s.Text); got.Class != s.Class {
			t.Errorf("got %s by %q, want %s for:\n%.400s", got.Class, got.Line, s.Class, s.Text)
		}
	}
}
