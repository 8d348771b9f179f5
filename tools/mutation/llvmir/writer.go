package llvmir

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/llvm"
)

// lane is one scalar of a value, as operands of the instrumented code. A pointer is an integer.
type lane struct {
	typ          *llvm.Type
	bits, poison string // bits is never poison itself
}

func (l lane) String() string { return l.typ.String() + " " + l.bits }

var boolean, word = llvm.IntType(1), llvm.IntType(64)

// writer instruments one function.
type writer struct {
	*program
	f           *llvm.Function
	layout      *llvm.DataLayout
	text        *strings.Builder
	values      map[llvm.Value][]lane
	temporaries int
	named       []*llvm.Global
}

func (w *writer) isSource() bool { return w.f == w.source }

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w.text, format+"\n", args...) }

func (w *writer) fresh() string {
	w.temporaries++
	return fmt.Sprintf("%%t%d", w.temporaries)
}

// let emits an instruction with a result of type t.
func (w *writer) let(t *llvm.Type, format string, args ...any) lane {
	name := w.fresh()
	w.line("%s = %s", name, fmt.Sprintf(format, args...))
	return lane{t, name, "false"}
}

func number(t *llvm.Type, v any) lane { return lane{t, fmt.Sprint(v), "false"} }

func bit(condition string) lane { return number(boolean, condition) }

func (w *writer) binary(op any, x, y lane) lane { return w.let(x.typ, "%s %s, %s", op, x, y.bits) }

func (w *writer) icmp(pred string, x lane, y any) string {
	return w.let(boolean, "icmp %s %s, %v", pred, x, y).bits
}

func (w *writer) choose(condition string, x, y lane) lane {
	return w.let(x.typ, "select i1 %s, %s, %s", condition, x, y)
}

func (w *writer) or(conditions ...string) string {
	all := "false"
	for _, c := range conditions {
		if all == "false" {
			all = c
		} else if c != "false" && c != all {
			all = w.binary("or", bit(all), bit(c)).bits
		}
	}
	return all
}

func (w *writer) and(a, b string) string { return w.binary("and", bit(a), bit(b)).bits }

func (w *writer) not(a string) string { return w.binary("xor", bit(a), bit("true")).bits }

func (w *writer) poisonIf(l lane, conditions ...string) lane {
	l.poison = w.or(append(conditions, l.poison)...)
	return l
}

func (w *writer) undefinedIf(conditions ...string) {
	if c := w.or(conditions...); c != "false" {
		w.rt("undefined", bit(c))
	}
}

// loosenIf notes that the source may have had a choice.
func (w *writer) loosenIf(condition func() string) {
	if w.isSource() {
		w.rt("loosen", bit(condition()))
	}
}

// convert changes the width of a lane's bits, or their type.
func (w *writer) convert(l lane, to *llvm.Type, extend string) lane {
	op := "bitcast"
	switch {
	case l.typ.Equal(to):
		return l
	case l.typ.Bits == to.Bits:
	case l.typ.IsFloat():
		return w.convert(w.convert(l, llvm.IntType(l.typ.Bits), ""), to, extend)
	case to.IsFloat():
		return w.convert(w.convert(l, llvm.IntType(to.Bits), extend), to, "")
	case l.typ.Bits > to.Bits:
		op = "trunc"
	default:
		op = extend
	}
	return w.poisonIf(w.let(to, "%s %s to %s", op, l, to), l.poison)
}

// rt calls the runtime, with lanes, Go integers and Go booleans.
func (w *writer) rt(name string, args ...any) lane {
	var spelled []string
	for _, arg := range args {
		if l, ok := arg.(lane); ok {
			arg = w.convert(l, word, "zext").bits
		} else if b, ok := arg.(bool); ok {
			arg = map[bool]int{true: 1}[b]
		}
		spelled = append(spelled, fmt.Sprint("i64 ", arg))
	}
	return w.let(word, "call i64 @rt_%s(%s)", name, strings.Join(spelled, ", "))
}

// ask calls a predicate of the runtime.
func (w *writer) ask(name string, args ...any) string { return w.icmp("ne", w.rt(name, args...), 0) }

// split cuts the bits of a lane into pieces of a type, the lowest first.
func (w *writer) split(l lane, piece *llvm.Type) (pieces []lane) {
	if l.typ.Bits <= piece.Bits {
		return []lane{w.convert(l, piece, "zext")}
	}
	whole := w.convert(l, llvm.IntType(l.typ.Bits), "")
	for at := 0; at < l.typ.Bits; at += piece.Bits {
		pieces = append(pieces, w.convert(w.poisonIf(w.binary("lshr", whole, number(whole.typ, at)), l.poison), piece, ""))
	}
	return pieces
}

// join is the inverse of split.
func (w *writer) join(pieces []lane, t *llvm.Type) lane {
	whole := w.convert(pieces[0], llvm.IntType(t.Bits), "zext")
	for i, p := range pieces[1:] {
		shifted := w.binary("shl", w.convert(p, whole.typ, "zext"), number(whole.typ, (i+1)*p.typ.Bits))
		whole = w.poisonIf(w.binary("or", whole, shifted), whole.poison, p.poison)
	}
	return w.convert(whole, t, "")
}

// gather builds a lane from words, given the offset and the number of the bits in each.
func (w *writer) gather(t *llvm.Type, get func(at, bits int) lane) lane {
	var words []lane
	for at := 0; at < t.Bits; at += 64 {
		words = append(words, get(at, min(64, t.Bits-at)))
	}
	return w.join(words, t)
}

var fractionBits = map[llvm.TypeKind]int{llvm.TypeHalf: 10, llvm.TypeFloat: 23, llvm.TypeDouble: 52}

func (w *writer) arbitrary(t *llvm.Type, needed string) lane {
	return w.gather(t, func(_, bits int) lane { return w.rt("choose", bits, fractionBits[t.Kind], bit(needed)) })
}

// leaf is a scalar member of a type.
type leaf struct {
	typ     *llvm.Type // of its lane
	pointer bool
	offset  uint64 // in bits
}

func (w *writer) leaves(t *llvm.Type) (all []leaf) {
	switch {
	case t.IsVoid():
	case t.IsPointer():
		bits := w.layout.PointerBits(t.AddrSpace)
		if bits != w.layout.PointerBits(0) || bits != w.layout.IndexBits(t.AddrSpace) || bits != 32 && bits != 64 {
			panic(beyond("an unusual pointer"))
		}
		return []leaf{{llvm.IntType(bits), true, 0}}
	case t.IsInt() && t.Bits <= 256 || fractionBits[t.Kind] > 0:
		return []leaf{{typ: t}}
	case t.IsAggregate() || t.IsVector() && !t.Scalable:
		for i := range t.NumMembers() {
			offset := i * w.layout.SizeInBits(t.Member(i))
			if t.Kind == llvm.TypeStruct {
				offset = 8 * w.layout.FieldOffset(t, int(i))
			} else if t.Kind == llvm.TypeArray {
				offset = 8 * i * w.layout.AllocSize(t.Elem)
			}
			for _, l := range w.leaves(t.Member(i)) {
				all = append(all, leaf{l.typ, l.pointer, offset + l.offset})
			}
			if len(all) > mostLanes || i > mostLanes {
				panic(beyond("too many values"))
			}
		}
	default:
		panic(beyond("an unusual type"))
	}
	return all
}

// operand returns the lanes of a value. Undef is poison in the source, which allows more, and any one value in the target.
func (w *writer) operand(v llvm.Value) (lanes []lane) {
	if known, ok := w.values[v]; ok {
		return slices.Clone(known)
	}
	leaves := w.leaves(v.Type())
	switch v := v.(type) {
	case *llvm.Global:
		w.named = append(w.named, v)
		return []lane{w.convert(w.rt("address", w.slot("@"+v.Name)), leaves[0].typ, "")}
	case *llvm.Function:
		return []lane{w.convert(w.rt("address", w.slot("@"+v.Name)), leaves[0].typ, "")}
	case *llvm.Const:
		switch {
		case v.Kind == llvm.ConstExpr:
			return w.compute(v.Expr)
		case v.Type().IsAggregate() || v.Type().IsVector():
			for i := range v.Type().NumMembers() {
				lanes = append(lanes, w.operand(v.Member(i))...)
			}
			return lanes
		case v.Kind == llvm.ConstUndef && !w.isSource():
			return []lane{w.arbitrary(leaves[0].typ, "true")}
		case v.Kind == llvm.ConstUndef || v.Kind == llvm.ConstPoison:
			return []lane{{leaves[0].typ, "zeroinitializer", "true"}}
		case v.Kind == llvm.ConstNull:
			return []lane{number(leaves[0].typ, 0)}
		case v.Int != nil:
			w.suggest(v.Int)
			return []lane{number(v.Typ, v.Ref())}
		}
	}
	panic(beyond("an unusual constant"))
}

func (w *writer) suggest(v *big.Int) {
	if v.IsUint64() && !slices.Contains(w.constants, v.Uint64()) {
		w.constants = append(w.constants, v.Uint64())
	}
}
