package memory

import "github.com/assay-tv/assay/smt"

// In a typical world every pointer from outside leads into one large, live,
// writable block, which lies clear of the places that Place falls back to.
const (
	typicalStart = 0x8000
	typicalEnd   = 0xf000
	typicalBlock = 1
)

// TypicalAddress returns one of a few aligned addresses in the typical block.
func TypicalAddress(random uint64) smt.Value { return smt.Uint(typicalStart + random%4*0x40) }

// Typical returns a value for one of the world's own variables or functions
// that lets accesses succeed, as random values almost never do. If pointers is
// set, memory is full of valid pointers, and otherwise of small numbers.
func (w *World) Typical(leaf *smt.Term, args []smt.Value, random uint64, pointers bool) (v smt.Value, ok bool) {
	role, ok := w.roles[leaf.Func()]
	if !ok || w.width < 32 {
		return v, false
	}
	switch role {
	case startRole:
		return smt.Uint(typicalStart), true
	case endRole:
		return smt.Uint(typicalEnd), true
	case blockRole:
		return smt.Uint(typicalBlock), true
	case byteRole:
		word := uint64(w.width / 8)
		at := args[1].Uint64() % word
		if w.bigEndian {
			at = word - 1 - at
		}
		if pointers {
			return smt.Uint(TypicalAddress(random).Uint64() >> (8 * at) & 0xff), true
		}
		if at%4 == 0 {
			return smt.Uint(random % 5), true
		}
	}
	return v, true
}

// role says what a variable or function stands for, as far as Typical cares.
type role uint8

const (
	zeroRole role = iota // a flag that is usually clear, or bits from which a place is made
	startRole
	endRole
	blockRole
	byteRole
)

func (w *World) declare(as role, name string, result smt.Sort, params ...smt.Sort) *smt.Func {
	f := w.b.Func(name, result, params...)
	w.roles[f] = as
	return f
}

// note gives a term a role, if it is a variable.
func (w *World) note(as role, t *smt.Term) {
	if t.Op() == smt.OpVar {
		w.roles[t.Func()] = as
	}
}
