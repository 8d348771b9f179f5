// Package transforms lists the passes that assay performs itself, and says what
// a pass of your own must look like. No pass is trusted: every change is proved.
package transforms

import (
	"context"
	"fmt"
	"time"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/semantics/escape"
	"github.com/assay-tv/assay/transforms/rule"
)

// Pass is a transform of one language: it has exactly one of the functions
// below. It may change any function's body or attributes, and add functions.
// It may not remove a definition, or change a declaration or a global.
type Pass struct {
	Name    string
	Summary string // one line, for "assay opt --list"

	// LLVM edits a copy of the module.
	LLVM func(*llvm.Module, Env) error
	// SIL returns a new module.
	SIL func(*sil.Module, Env) (*sil.Module, error)
	// MIR returns a new module, with the same functions in the same order.
	MIR func(*mir.Module, Env) (*mir.Module, error)

	// Rules, if set, returns the rewrites that the pass is made of, for "assay rules".
	Rules func() []rule.Rule

	// Infers marks an LLVM pass that only adds attributes which no finite run
	// violates. Each function is then proved given the new attributes of its
	// callees, which is sound by induction on the depth of calls.
	Infers bool
}

// Env is what a pass may use besides its module.
type Env struct {
	Context context.Context
	Solver  proofs.Solver // nil if none is installed
	Timeout time.Duration // for the work on one function
	// Frozen reports whether a function must stay as it is, because it is not
	// well-formed or because an earlier change to it was not proved. Changes to it
	// are undone, so only a pass whose changes rely on each other need ask.
	Frozen func(function string) bool
	// Note, if set, is told about each thing that the pass leaves alone, and why.
	Note func(*ir.Diagnostic)
	// CaptureRules are those that the changes will be checked under.
	CaptureRules escape.Rules
	// LLVMVersion is the release that wrote the module, or 0 if the user named none.
	LLVMVersion int
}

// Language returns "llvm", "sil" or "mir".
func (p Pass) Language() string {
	switch {
	case p.LLVM != nil:
		return "llvm"
	case p.SIL != nil:
		return "sil"
	}
	return "mir"
}

// Lookup returns the pass of that name.
func Lookup(name string) (Pass, error) {
	for _, p := range All() {
		if p.Name == name {
			return p, nil
		}
	}
	return Pass{}, fmt.Errorf("there is no pass %q; assay opt --list names them", name)
}
