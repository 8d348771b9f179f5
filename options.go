package assay

import (
	"time"

	"github.com/assay-tv/assay/semantics/escape"
)

// DefaultTimeout is the time for one function when [Options.Timeout] is zero.
const DefaultTimeout = 10 * time.Second

// DefaultMaxMemoryMB is the limit when [Options.MaxMemoryMB] is zero.
const DefaultMaxMemoryMB = 4096

// Options says what refinement means, and what deciding it may cost. The zero
// value gives the defaults.
type Options struct {
	// Timeout bounds the CPU time for one function, that of the solver included.
	Timeout time.Duration
	// MaxMemoryMB bounds, in MiB, the memory of each solver process and the heap of this one.
	MaxMemoryMB int
	// Jobs is how many functions are checked at once; 0 means one per core.
	Jobs int
	// Solver names Z3 or cvc5. If it is empty, ASSAY_SOLVER does; failing that,
	// z3 is looked for beside this program and on the PATH.
	Solver string
	// CacheDir, if set, is a folder that keeps verdicts between runs. Processes
	// may share it. It is not used with Obligations or CrossCheck.
	CacheDir string

	// Obligations asks for the formulas that each proof rests on.
	Obligations bool
	// CrossCheck, if set, names a second solver, which is asked to confirm those formulas.
	CrossCheck string
	// Without turns steps of the prover off, to test the others. Which steps exist may change.
	Without []Step

	// SrcUnroll and TgtUnroll are how many iterations of a loop are searched
	// for a counterexample; 0 means the language's default.
	SrcUnroll, TgtUnroll int
	// NoUndefInput and NoPoisonInput assume that no argument is undef, or poison.
	NoUndefInput, NoPoisonInput bool
	// WholeModule says that an LLVM module is no excerpt, so that a write to an
	// internal global matters only if the module reads it.
	WholeModule bool
	// CaptureRules says when a pointer escapes in LLVM IR.
	CaptureRules CaptureRules
	// Lifetimes says which object lifetimes a SIL pass must keep.
	Lifetimes Lifetimes
	// AllowEarlyDeinit accepts a SIL target that ends the other lifetimes before a
	// deinit barrier, as mandatory-destroy-hoisting does. Without it such a pair is Unknown.
	AllowEarlyDeinit bool
	// EnforceOwnership makes Verify hold every SIL function to the rules for [ossa] ones.
	EnforceOwnership bool
	// LLVMVersion is the release that wrote the Machine IR, from 18 to 22. If it
	// is 0, the newest release that could have written the text is assumed.
	LLVMVersion int
	// AVLRule says which vl a RISC-V core may give for an AVL above VLMAX.
	AVLRule AVLRule
	// Bidirectional also asks that the source refine the target.
	Bidirectional bool
}

// CaptureRules is a definition of pointer escape.
type CaptureRules uint8

// The definitions of pointer escape.
const (
	LangRef CaptureRules = iota // today's captures(...)
	D97924                      // the 2021 proposal for nocapture
)

func (c CaptureRules) rules() escape.Rules {
	if c == D97924 {
		return escape.D97924
	}
	return escape.LangRef
}

// Lifetimes is a rule on how early a SIL pass may destroy an object.
type Lifetimes uint8

// The rules on lifetimes.
const (
	LexicalLifetimes Lifetimes = iota // only lexical lifetimes must reach past deinit barriers
	AllLifetimes                      // every lifetime must
)

// AVLRule is a reading of how a RISC-V core turns an AVL into a vl.
type AVLRule uint8

// The readings of an AVL.
const (
	MinVL AVLRule = iota // vl is the lesser of AVL and VLMAX
	AnyVL                // below 2*VLMAX it may be as small as half the AVL, as the specification allows
)
