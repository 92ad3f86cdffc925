package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"github.com/sparkdiag/sparkdiag/bot"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"sparkdiag": main})
}

func TestScripts(t *testing.T) {
	login := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<html><title>Sign in</title><form><input type="password"></form></html>`)
	}))
	t.Cleanup(login.Close)
	empty := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/applications") {
			fmt.Fprint(w, "[]")
			return
		}
		http.Error(w, "unknown app: "+filepath.Base(r.URL.Path), http.StatusNotFound)
	}))
	t.Cleanup(empty.Close)
	down := httptest.NewServer(nil)
	down.Close()
	lab, err := filepath.Abs(filepath.Join("..", "..", "playbooks", "lab"))
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			for name, value := range map[string]string{"LAB": lab, "LOGIN": login.URL, "EMPTY": empty.URL, "DOWN": down.URL} {
				env.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "resave": resave},
	})
}

// exits STATUS ARG... runs sparkdiag and checks its exact exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec("sparkdiag", args[1:]...); fmt.Sprint(err) != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// resave FORM FROM TO copies a file as Windows editors save it, with CRLF and a BOM.
func resave(ts *testscript.TestScript, _ bool, args []string) {
	encoding := unicode.UTF8BOM
	if args[0] == "utf-16" {
		encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	}
	text, err := encoding.NewEncoder().String(strings.ReplaceAll(ts.ReadFile(args[1]), "\n", "\r\n"))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(text), 0o600))
}

// configKeys lists the leaves of a settings type, with "[]" for each list on the way.
func configKeys(prefix string, settings reflect.Type) (keys []string) {
	switch {
	case settings.Kind() == reflect.Slice && settings.Elem().Kind() == reflect.Struct:
		return configKeys(prefix+"[]", settings.Elem())
	case settings.Kind() != reflect.Struct:
		return []string{strings.TrimPrefix(prefix, ".")}
	}
	for field := range settings.Fields() {
		if name := field.Tag.Get("mapstructure"); name == ",squash" {
			keys = append(keys, configKeys(prefix, field.Type)...)
		} else if field.IsExported() {
			keys = append(keys, configKeys(prefix+"."+name, field.Type)...)
		}
	}
	return keys
}

func TestEveryConfigKeyIsDocumented(t *testing.T) {
	page, err := os.ReadFile(filepath.Join("..", "..", "docs", "configuration.md"))
	if err != nil {
		t.Fatal(err)
	}
	var documented []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([^`]+)` ").FindAllStringSubmatch(string(page), -1) {
		documented = append(documented, row[1])
	}
	// A ResourceManager takes a server's keys, which the page lists once.
	var keys []string
	for _, key := range configKeys("", reflect.TypeFor[bot.Config]()) {
		if strings.HasPrefix(key, "watch.yarn[]") {
			key = "watch.yarn[]"
		}
		keys = append(keys, key)
	}
	slices.Sort(keys)
	slices.Sort(documented)
	if diff := cmp.Diff(slices.Compact(keys), documented); diff != "" {
		t.Errorf("keys (-code +docs):\n%s", diff)
	}
}
