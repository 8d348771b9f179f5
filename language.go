package assay

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/transforms"
)

// Language is an IR that assay reads.
type Language string

// The languages.
const (
	LLVM Language = "llvm"
	SIL  Language = "sil"
	MIR  Language = "mir"
)

// Extension returns the usual ending of a file's name, with its dot.
func (l Language) Extension() string {
	if l == LLVM {
		return ".ll"
	}
	return "." + string(l)
}

// language is one row of the table that ties an IR to its semantics.
type language struct {
	id         Language
	extensions []string
	// openers are beginnings of lines that no other language has.
	openers []string
	parse   func(*ir.Source) (unit, error)
}

// languages returns the table. The first row serves for text that none claims.
func languages() []*language {
	return []*language{
		llvmLanguage(),
		silLanguage(),
		mirLanguage(),
	}
}

// unit is a parsed module in some language. Its methods are called from many
// goroutines, and only with the names of its definitions.
type unit interface {
	// String prints the module.
	String() string
	// definitions lists the functions that have a body.
	definitions() []definition
	// text prints one function, with its attributes.
	text(name string) string
	// context stands for all else in the two modules that a verdict on a pair depends on.
	context(name string, target unit, targetName string) string
	blocks(name string) []Block
	// verify returns the broken rules that "assay verify" reports, and the
	// constructs that kept a rule from being checked.
	verify(name string) (broken, unchecked []*ir.Diagnostic)
	// malformed returns the broken rules that leave a function with no meaning.
	// Such a function never reaches refinement or run.
	malformed(name string) []*ir.Diagnostic
	// refinement returns the goal for a pair. The target is of the receiver's type.
	refinement(name string, target unit, targetName string, o Options) goal.Goal
	// run interprets a function. It is called under smt.Guard.
	run(b *smt.Builder, name string, args []string, o Options) (semantics.Trace, error)
	// transform returns the text of the module after a pass of its language.
	transform(pass transforms.Pass, env transforms.Env) (string, error)
	// rejected returns the broken rules for which the language's own verifier is sure
	// to reject a function, whether or not they leave it a meaning. A target that
	// has some is refuted if its source has none and is not malformed.
	rejected(name string, o Options) []*ir.Diagnostic
	// differences lists the changes that no pair of bodies covers, at most one
	// for each symbol. Each becomes a result. The target is of the receiver's type.
	differences(target unit) []semantics.Difference
	// alwaysUndefined encodes the claim that a function has undefined behaviour
	// on every input. It is tried briefly after each proof, which is marked as
	// vacuous if the goal is proved. The usual problem has the scope ProvesOnly,
	// so that no counterexample is worked out, and one obligation: false, with
	// Undefined set. A run that is cut off at a bound must not count as undefined.
	alwaysUndefined(name string, o Options) goal.Goal
}

// definition is a function that has a body.
type definition struct {
	name string
	pos  ir.Pos
}

// LanguageOf returns the language that a file's extension stands for, if any.
func LanguageOf(path string) (Language, bool) {
	if l := byExtension(path); l != nil {
		return l.id, true
	}
	return "", false
}

func byExtension(path string) *language {
	for _, l := range languages() {
		if slices.Contains(l.extensions, strings.ToLower(filepath.Ext(path))) {
			return l
		}
	}
	return nil
}

// detect goes by the extension, or else by the first line that only one language can hold.
func detect(source *ir.Source) *language {
	if l := byExtension(source.Name); l != nil {
		return l
	}
	table := languages()
	for line := range strings.Lines(source.Text) {
		for _, l := range table {
			if slices.ContainsFunc(l.openers, func(o string) bool { return strings.HasPrefix(line, o) }) {
				return l
			}
		}
	}
	return table[0]
}
