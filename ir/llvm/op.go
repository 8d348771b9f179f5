package llvm

import "strings"

// Op is the opcode of an instruction or a constant expression.
type Op uint8

// The opcodes, with the fields of Instr that each uses.
const (
	OpInvalid     Op = iota
	OpRet            // Args: the result, if any
	OpBr             // Blocks: the target; or Args: the condition, Blocks: then, else
	OpSwitch         // Args[0] selects; Blocks[0] is the default; case Args[i] goes to Blocks[i]
	OpIndirectBr     // Args: the address; Blocks: the possible targets
	OpInvoke         // as OpCall; Blocks: normal, unwind
	OpCallBr         // as OpCall; Blocks: fallthrough, then the indirect targets
	OpResume         // Args: the exception
	OpCatchSwitch    // Args: the parent pad; Blocks: the handlers, then the unwind target unless UnwindToCaller
	OpCatchRet       // Args: the pad; Blocks: the target
	OpCleanupRet     // Args: the pad; Blocks: the unwind target unless UnwindToCaller
	OpUnreachable
	OpAdd
	OpSub
	OpMul
	OpUDiv
	OpSDiv
	OpURem
	OpSRem
	OpShl
	OpLShr
	OpAShr
	OpAnd
	OpOr
	OpXor
	OpFNeg
	OpFAdd
	OpFSub
	OpFMul
	OpFDiv
	OpFRem
	OpTrunc
	OpZExt
	OpSExt
	OpFPTrunc
	OpFPExt
	OpFPToUI
	OpFPToSI
	OpUIToFP
	OpSIToFP
	OpPtrToInt
	OpPtrToAddr
	OpIntToPtr
	OpBitCast
	OpAddrSpaceCast
	OpExtractElement // Args: vector, index
	OpInsertElement  // Args: vector, element, index
	OpShuffleVector  // Args: two vectors and the constant mask
	OpExtractValue   // Args: aggregate; Indices
	OpInsertValue    // Args: aggregate, member; Indices
	OpAlloca         // ElemType; Args: the count, if written; Align
	OpLoad           // Args: pointer; Align, Ordering
	OpStore          // Args: value, pointer; Align, Ordering
	OpFence          // Ordering
	OpCmpXchg        // Args: pointer, expected, new; Align, Ordering, FailureOrdering
	OpAtomicRMW      // RMW; Args: pointer, operand; Align, Ordering
	OpGetElementPtr  // ElemType; Args: pointer, indices
	OpICmp           // Pred
	OpFCmp           // Pred
	OpPhi            // Args[i] comes from Blocks[i]
	OpSelect         // Args: condition, then, else
	OpFreeze
	OpCall       // Call; Args: the arguments
	OpVAArg      // Args: the list
	OpLandingPad // Args: the clauses, of which those of array type are filters
	OpCatchPad   // Args: the catchswitch, then the arguments
	OpCleanupPad // Args: the parent pad, then the arguments
	numOps
)

type opClass uint8

const (
	other opClass = iota
	terminator
	intBinary
	floatBinary
	cast
)

// opTable gives each opcode's keyword, its class and the flags that may follow the keyword.
var opTable = [numOps]struct {
	name  string
	class opClass
	flags Flags
}{
	OpRet:            {"ret", terminator, 0},
	OpBr:             {"br", terminator, 0},
	OpSwitch:         {"switch", terminator, 0},
	OpIndirectBr:     {"indirectbr", terminator, 0},
	OpInvoke:         {"invoke", terminator, 0},
	OpCallBr:         {"callbr", terminator, 0},
	OpResume:         {"resume", terminator, 0},
	OpCatchSwitch:    {"catchswitch", terminator, 0},
	OpCatchRet:       {"catchret", terminator, 0},
	OpCleanupRet:     {"cleanupret", terminator, 0},
	OpUnreachable:    {"unreachable", terminator, 0},
	OpAdd:            {"add", intBinary, NUW | NSW},
	OpSub:            {"sub", intBinary, NUW | NSW},
	OpMul:            {"mul", intBinary, NUW | NSW},
	OpUDiv:           {"udiv", intBinary, Exact},
	OpSDiv:           {"sdiv", intBinary, Exact},
	OpURem:           {"urem", intBinary, 0},
	OpSRem:           {"srem", intBinary, 0},
	OpShl:            {"shl", intBinary, NUW | NSW},
	OpLShr:           {"lshr", intBinary, Exact},
	OpAShr:           {"ashr", intBinary, Exact},
	OpAnd:            {"and", intBinary, 0},
	OpOr:             {"or", intBinary, Disjoint},
	OpXor:            {"xor", intBinary, 0},
	OpFNeg:           {"fneg", other, FastMath},
	OpFAdd:           {"fadd", floatBinary, FastMath},
	OpFSub:           {"fsub", floatBinary, FastMath},
	OpFMul:           {"fmul", floatBinary, FastMath},
	OpFDiv:           {"fdiv", floatBinary, FastMath},
	OpFRem:           {"frem", floatBinary, FastMath},
	OpTrunc:          {"trunc", cast, NUW | NSW},
	OpZExt:           {"zext", cast, NNeg},
	OpSExt:           {"sext", cast, 0},
	OpFPTrunc:        {"fptrunc", cast, FastMath},
	OpFPExt:          {"fpext", cast, FastMath},
	OpFPToUI:         {"fptoui", cast, 0},
	OpFPToSI:         {"fptosi", cast, 0},
	OpUIToFP:         {"uitofp", cast, NNeg},
	OpSIToFP:         {"sitofp", cast, 0},
	OpPtrToInt:       {"ptrtoint", cast, 0},
	OpPtrToAddr:      {"ptrtoaddr", cast, 0},
	OpIntToPtr:       {"inttoptr", cast, 0},
	OpBitCast:        {"bitcast", cast, 0},
	OpAddrSpaceCast:  {"addrspacecast", cast, 0},
	OpExtractElement: {"extractelement", other, 0},
	OpInsertElement:  {"insertelement", other, 0},
	OpShuffleVector:  {"shufflevector", other, 0},
	OpExtractValue:   {"extractvalue", other, 0},
	OpInsertValue:    {"insertvalue", other, 0},
	OpAlloca:         {"alloca", other, InAlloca | SwiftError},
	OpLoad:           {"load", other, Atomic | Volatile},
	OpStore:          {"store", other, Atomic | Volatile},
	OpFence:          {"fence", other, 0},
	OpCmpXchg:        {"cmpxchg", other, Weak | Volatile},
	OpAtomicRMW:      {"atomicrmw", other, Volatile},
	OpGetElementPtr:  {"getelementptr", other, InBounds | NUSW | NUW},
	OpICmp:           {"icmp", other, SameSign},
	OpFCmp:           {"fcmp", other, FastMath},
	OpPhi:            {"phi", other, FastMath},
	OpSelect:         {"select", other, FastMath},
	OpFreeze:         {"freeze", other, 0},
	OpCall:           {"call", other, FastMath},
	OpVAArg:          {"va_arg", other, 0},
	OpLandingPad:     {"landingpad", other, Cleanup},
	OpCatchPad:       {"catchpad", other, 0},
	OpCleanupPad:     {"cleanuppad", other, 0},
}

// String returns the opcode's keyword.
func (op Op) String() string { return opTable[op].name }

// IsTerminator reports whether op ends a block.
func (op Op) IsTerminator() bool { return opTable[op].class == terminator }

// IsIntBinary reports whether op is one of add to xor.
func (op Op) IsIntBinary() bool { return opTable[op].class == intBinary }

// IsFloatBinary reports whether op is one of fadd to frem.
func (op Op) IsFloatBinary() bool { return opTable[op].class == floatBinary }

// IsCast reports whether op converts Args[0] to the instruction's type.
func (op Op) IsCast() bool { return opTable[op].class == cast }

// Flags is a set of the keywords that modify an instruction.
type Flags uint32

// The flags. Each stands for its keyword alone: InBounds does not set NUSW, though it implies it.
const (
	Tail Flags = 1 << iota
	MustTail
	NoTail
	InBounds
	NUSW
	NUW
	NSW
	Exact
	Disjoint
	NNeg
	SameSign
	Reassoc
	NNaN
	NInf
	NSZ
	ARcp
	Contract
	AFn
	Atomic
	Weak
	Volatile
	InAlloca
	SwiftError
	Cleanup
	UnwindToCaller

	// FastMath is all the fast-math flags, which "fast" stands for.
	FastMath  = Reassoc | NNaN | NInf | NSZ | ARcp | Contract | AFn
	tailFlags = Tail | MustTail | NoTail
)

// flagNames is in the order of the bits, which is the order of printing.
var flagNames = [...]string{
	"tail", "musttail", "notail", "inbounds", "nusw", "nuw", "nsw", "exact", "disjoint", "nneg", "samesign",
	"reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "atomic", "weak", "volatile", "inalloca",
	"swifterror", "cleanup", "unwind to caller",
}

// Has reports whether f holds all of want.
func (f Flags) Has(want Flags) bool { return f&want == want }

// String returns the keywords of the flags, separated by spaces.
func (f Flags) String() string {
	var words []string
	for i, name := range flagNames {
		switch bit := Flags(1) << i; {
		case bit == Reassoc && f.Has(FastMath):
			words, f = append(words, "fast"), f&^FastMath
		case f.Has(bit):
			words = append(words, name)
		}
	}
	return strings.Join(words, " ")
}

// Pred is the predicate of a comparison.
type Pred uint8

// The predicates of icmp, then those of fcmp. In the latter, X-FloatFalse has
// bit 0 set if X holds for equal, bit 1 for greater, bit 2 for less and bit 3 for unordered.
const (
	PredNone Pred = iota
	IntEQ
	IntNE
	IntUGT
	IntUGE
	IntULT
	IntULE
	IntSGT
	IntSGE
	IntSLT
	IntSLE
	FloatFalse
	FloatOEQ
	FloatOGT
	FloatOGE
	FloatOLT
	FloatOLE
	FloatONE
	FloatORD
	FloatUNO
	FloatUEQ
	FloatUGT
	FloatUGE
	FloatULT
	FloatULE
	FloatUNE
	FloatTrue
)

var predNames = [...]string{
	"", "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle", "false", "oeq", "ogt", "oge",
	"olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une", "true",
}

// String returns the keyword.
func (p Pred) String() string { return predNames[p] }

// Ordering is the memory ordering of an atomic operation.
type Ordering uint8

// The orderings.
const (
	NotAtomic Ordering = iota
	Unordered
	Monotonic
	Acquire
	Release
	AcqRel
	SeqCst
)

var orderingNames = [...]string{
	"", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst",
}

// String returns the keyword.
func (o Ordering) String() string { return orderingNames[o] }

// RMWOp is the operation of an atomicrmw, as an index into rmwNames.
type RMWOp uint8

var rmwNames = [...]string{
	"xchg", "add", "sub", "and", "nand", "or", "xor", "max", "min", "umax", "umin", "uinc_wrap", "udec_wrap",
	"usub_cond", "usub_sat", "fadd", "fsub", "fmax", "fmin", "fmaximum", "fminimum",
}

// String returns the keyword.
func (r RMWOp) String() string { return rmwNames[r] }
