// Package llvmtest reads LLVM IR for tests.
package llvmtest

import (
	"strings"
	"testing"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
)

// Verified parses a module, and ends the test unless it is valid.
func Verified(t testing.TB, text string) *llvm.Module {
	t.Helper()
	m, err := llvm.Parse(&ir.Source{Name: "test.ll", Text: text})
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	for _, f := range m.Funcs {
		if problems := llvm.Verify(f); len(problems) > 0 {
			t.Fatalf("%v in\n%s", problems[0], text)
		}
	}
	return m
}

// Unfold breaks the text of a twin into lines, at each semicolon that a space follows.
func Unfold(text string) string { return strings.ReplaceAll(text, "; ", "\n") }

// Function returns a function in the text of a twin, which must be valid.
func Function(t testing.TB, text, name string) *llvm.Function {
	t.Helper()
	f := Verified(t, Unfold(text)).Func(name)
	if f == nil {
		t.Fatalf("there is no @%s in\n%s", name, text)
	}
	return f
}
