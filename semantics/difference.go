package semantics

import "github.com/assay-tv/assay/ir"

// Difference is a change to a module that the proofs of its function bodies
// do not cover, such as a new initial value or an exported function that is gone.
type Difference struct {
	// Symbol names what changed, without sigil or quotes. A part of the module
	// that has no name goes by its keywords, as "module asm" does.
	Symbol string
	// Source and Target say where it stands. One is zero if that side lacks it.
	Source, Target ir.Pos
	// Reason says what changed, in plain words.
	Reason string
	// Wrong says that a program can tell the two modules apart, which refutes
	// the change. Otherwise the change may be right, and the verdict is unknown.
	Wrong bool
}
