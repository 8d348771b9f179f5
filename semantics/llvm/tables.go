package llvm

import (
	"maps"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/llvm"
)

// instruction is the meaning of an opcode. It reads its operands through [Run.Use], once each.
type instruction func(r *Run, in *llvm.Instr) Value

// intrinsic is the meaning of a call, given arguments that its attributes have been applied to.
type intrinsic func(r *Run, in *llvm.Instr, args []Value) Value

// These tables are filled once, in init, because their entries refer back to them.
var (
	instructions = map[llvm.Op]instruction{}
	intrinsics   = map[string]intrinsic{}    // by name, without "llvm." and the type suffixes
	x86Table     func() map[string]intrinsic // large and rarely needed, so made on first use
)

func init() {
	x86Table = sync.OnceValue(x86Intrinsics)
	for _, table := range []map[llvm.Op]instruction{
		controlInstructions(),
		integerInstructions(),
		vectorInstructions(),
		floatInstructions(),
		pointerInstructions(),
		memoryInstructions(),
		callInstructions(),
	} {
		maps.Copy(instructions, table)
	}
	for _, table := range []map[string]intrinsic{
		integerIntrinsics(),
		fixedPointIntrinsics(),
		vectorIntrinsics(),
		floatIntrinsics(),
		memoryIntrinsics(),
		maskedIntrinsics(),
		stackIntrinsics(),
		variadicIntrinsics(),
		hintIntrinsics(),
	} {
		maps.Copy(intrinsics, table)
	}
}

// intrinsicNamed returns nil if the name has no meaning here.
func intrinsicNamed(name string) intrinsic {
	if strings.HasPrefix(name, "x86.") {
		return x86Table()[name]
	}
	return intrinsics[name]
}

// immediate returns an argument that must be a constant.
func (r *Run) immediate(v Value) uint64 {
	n, ok := v[0].Bits.Uint64()
	if !ok || !v[0].Poison.IsFalse() {
		r.Unsupported("an intrinsic whose immediate argument is not a constant")
	}
	return n
}
