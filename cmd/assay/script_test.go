package main

import (
	"cmp"
	"encoding/xml"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/xeipuuv/gojsonschema"

	"github.com/assay-tv/assay/internal/testtool"
)

func TestMain(m *testing.M) {
	if name := filepath.Base(os.Args[0]); name == "opt-22" || name == "assay-cc" { // through a link that a script made
		main()
	}
	testscript.Main(m, map[string]func(){"assay": main})
}

// TestScript runs testdata/script. In a script, $ROOT is the checkout, and:
//
//	need PROGRAM...           ends the script as testtool.Path does, if a program is missing
//	status N PROGRAM ARG...   runs a program that must exit with status N
//	valid json|sarif|xml FILE checks a report against its format
//	timeless FILE...          takes the times out of JSON reports
func TestScript(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	// A script has no home, and the plugin takes too long to build for each.
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = t.TempDir()
	}
	pluginFolder := filepath.Join(cache, "assay")
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join(root, "testdata", "script"),
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			env.Setenv("ASSAY_PLUGIN", pluginFolder)
			// A script has no home, where rustup would look for its toolchains.
			if home, err := os.UserHomeDir(); err == nil {
				env.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")))
			}
			env.Values[testKey{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"need": need, "status": status, "valid": valid, "timeless": timeless},
	})
}

// testKey leads to the test that runs a script.
type testKey struct{}

func need(ts *testscript.TestScript, negated bool, programs []string) {
	if negated || len(programs) == 0 {
		ts.Fatalf("usage: need PROGRAM...")
	}
	for _, program := range programs {
		testtool.Path(ts.Value(testKey{}).(testing.TB), program)
	}
}

func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARG...")
	}
	got := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func valid(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 2 {
		ts.Fatalf("usage: valid json|sarif|xml FILE")
	}
	data := ts.ReadFile(args[1])
	switch args[0] {
	case "json":
		conforms(ts, data, ts.ReadFile(filepath.Join(ts.Getenv("ROOT"), "docs", "report.schema.json")))
	case "sarif":
		conforms(ts, data, sarifSchema(ts))
	case "xml":
		ts.Check(xml.Unmarshal([]byte(data), new(struct{})))
	default:
		ts.Fatalf("unknown format %s", args[0])
	}
}

func conforms(ts *testscript.TestScript, data, schema string) {
	result, err := gojsonschema.Validate(gojsonschema.NewStringLoader(schema), gojsonschema.NewStringLoader(data))
	if ts.Check(err); !result.Valid() {
		ts.Fatalf("%v", result.Errors())
	}
}

// sarifSchema reads the standard's schema out of the source of go-sarif, which does not export it.
func sarifSchema(ts *testscript.TestScript) string {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", reflect.TypeFor[sarif.Report]().PkgPath()).Output()
	ts.Check(err)
	source := ts.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	return source[strings.Index(source, "`")+1 : strings.LastIndex(source, "`")]
}

func timeless(ts *testscript.TestScript, _ bool, args []string) {
	for _, name := range args {
		text := regexp.MustCompile(`"time": [-+.e0-9]+`).ReplaceAllString(ts.ReadFile(name), `"time": 0`)
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o666))
	}
}
