package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/smt/solver"
)

// TestEscapeGuide runs the examples of docs/nocapture.md as a script.
func TestEscapeGuide(t *testing.T) {
	if _, err := solver.Find(""); err != nil {
		testtool.Missing(t, err)
	}
	page, err := os.ReadFile("../../docs/nocapture.md")
	if err != nil {
		t.Fatal(err)
	}
	dir, script := t.TempDir(), guideScript(string(page))
	if !strings.Contains(script, "agrees") {
		t.Fatal("the guide has no examples")
	}
	if err := os.WriteFile(filepath.Join(dir, "nocapture.txtar"), []byte(script), 0o666); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{Dir: dir, Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "agrees": agrees}})
}

// guideScript makes a file of each llvm block, named by its first line, and a check of each command in a console block.
func guideScript(page string) string {
	var commands, files strings.Builder
	exit := regexp.MustCompile(`\[exit status (\d)\]\n`)
	for i, block := range regexp.MustCompile("(?s)```(llvm|console)\n(.*?)```").FindAllStringSubmatch(page, -1) {
		if block[1] == "llvm" {
			name, _, _ := strings.Cut(strings.TrimPrefix(block[2], "; "), "\n")
			fmt.Fprintf(&files, "-- %s --\n%s", name, block[2])
			continue
		}
		for k, example := range strings.Split(block[2], "$ ")[1:] {
			command, output, _ := strings.Cut(example, "\n")
			want := "0"
			if found := exit.FindStringSubmatch(output); found != nil {
				want = found[1]
			}
			fmt.Fprintf(&commands, "status %s %s --timeout 1m\nagrees want%d.%d\n", want, command, i, k)
			fmt.Fprintf(&files, "-- want%d.%d --\n%s", i, k, exit.ReplaceAllString(output, ""))
		}
	}
	return commands.String() + files.String()
}

// agrees compares the last output with a file, but for what the solver picks: addresses, and which of two runs comes first.
func agrees(ts *testscript.TestScript, _ bool, args []string) {
	plain := func(text string) string {
		text = regexp.MustCompile(`0x[0-9a-f]+`).ReplaceAllString(text, "0x")
		return regexp.MustCompile(`(    at null .*\n)(    at 0x .*\n)`).ReplaceAllString(text, "$2$1")
	}
	if got, want := ts.ReadFile("stdout"), ts.ReadFile(args[0]); plain(got) != plain(want) {
		ts.Fatalf("the guide shows\n%s", want)
	}
}
