package llvm

import (
	"maps"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// libraryModels is filled once, in init, because its entries refer back to it.
var libraryModels = map[string]intrinsic{}

func init() {
	maps.Copy(libraryModels, stringModels())
	maps.Copy(libraryModels, copyModels())
	maps.Copy(libraryModels, outputModels())
	for _, name := range []string{"", "l", "ll"} {
		libraryModels[name+"abs"] = onInteger(func(b *smt.Builder, x *smt.Term) (bits, poison *smt.Term) {
			return b.Ite(b.IsNegative(x), b.Neg(x), x), b.Eq(x, b.MinSigned(x.Width()))
		})
		libraryModels["ffs"+name] = onInteger(func(b *smt.Builder, x *smt.Term) (bits, poison *smt.Term) {
			return b.Ite(b.IsZero(x), x, b.Add(b.TrailingZeros(x), b.BV(x.Width(), 1))), b.False()
		})
		libraryModels["fls"+name] = onInteger(func(b *smt.Builder, x *smt.Term) (bits, poison *smt.Term) {
			return b.Sub(b.BV(x.Width(), uint64(x.Width())), b.LeadingZeros(x)), b.False()
		})
	}
	libraryModels["toascii"] = onInteger(func(b *smt.Builder, x *smt.Term) (bits, poison *smt.Term) {
		return b.And(x, b.BV(x.Width(), 127)), b.False()
	})
	libraryModels["isascii"], libraryModels["isdigit"] = inRange(0, 128), isDigit
}

func onInteger(f func(b *smt.Builder, x *smt.Term) (bits, poison *smt.Term)) intrinsic {
	return lanewise(func(r *Run, in *llvm.Instr, x []*smt.Term) (bits, poison *smt.Term) {
		bits, poison = f(r.B, x[0])
		return r.B.ZExt(bits, in.Typ.Bits), poison
	})
}

// inRange is a character test, which may say yes with any number but 0.
func inRange(first, count uint64) intrinsic {
	return lanewise(func(r *Run, in *llvm.Instr, x []*smt.Term) (bits, poison *smt.Term) {
		b, w := r.B, x[0].Width()
		one := b.BV(in.Typ.Bits, 1)
		yes := r.Choose(one)
		return b.Ite(b.Ult(b.Sub(x[0], b.BV(w, first)), b.BV(w, count)), b.Ite(b.IsZero(yes), one, yes), b.Zero(one.Sort())), nil
	})
}

// isDigit is defined only for EOF and the values of unsigned char (C23, 7.4).
func isDigit(r *Run, in *llvm.Instr, args []Value) Value {
	b, c := r.B, args[0][0]
	w := c.Bits.Width()
	r.UBIf(b.Or(c.Poison, b.Ult(b.BV(w, 256), b.Add(c.Bits, b.BV(w, 1)))), "the argument of isdigit is neither EOF nor an unsigned char")
	r.observeUB(c)
	return inRange('0', 10)(r, in, args)
}

func copyModels() map[string]intrinsic {
	giving := func(meaning intrinsic, end bool) intrinsic {
		return func(r *Run, in *llvm.Instr, args []Value) Value {
			meaning(r, in, args)
			result := r.Refresh(args[0])
			if end {
				result = Value{r.offsetBy(result[0], in.Typ, args[2][0].Rewrite(r.Settled).Bits)}
			}
			return result
		}
	}
	return map[string]intrinsic{
		"memcpy": giving(copyBytes(false), false), "memmove": giving(copyBytes(true), false),
		"mempcpy": giving(copyBytes(false), true), "memset": giving(setBytes, false),
		"bcopy": func(r *Run, in *llvm.Instr, args []Value) Value {
			size := r.byteCount(args[2])
			from, to := r.accessArgument(in, args, 0, size, llvm.Read), r.accessArgument(in, args, 1, size, llvm.Write)
			r.Memory = r.Mem.Copy(r.Memory, to, from, size)
			return nil
		},
		"bzero": func(r *Run, in *llvm.Instr, args []Value) Value {
			return setBytes(r, in, []Value{args[0], {r.Defined(r.B.BV(8, 0))}, args[1]})
		},
		"strcpy": copyString(false, false), "stpcpy": copyString(false, true),
		"strncpy": copyString(true, false), "stpncpy": copyString(true, true),
	}
}

func (r *Run) offsetBy(l Lane, t *llvm.Type, n *smt.Term) Lane {
	addr := r.address(l, t)
	return r.withAddress(l, r.B.Add(addr, r.B.ZExt(n, addr.Width())))
}

// copyString is strcpy and its kin. A padded copy writes exactly its third argument's count of bytes.
func copyString(padded, givesEnd bool) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		b, s := r.B, r.newScan(in, args)
		if padded {
			s.limit = r.byteCount(args[2])
		}
		finish := func(length *smt.Term) Lane {
			copied, written := b.Add(length, r.World.Address(1)), s.limit
			if padded {
				copied = length
			} else {
				written = copied
			}
			to := r.accessArgument(in, s.args, 0, written, llvm.Write)
			from := memory.Access{Pointer: r.Mem.Resolve(r.Memory, r.Pointer(s.settledArg(1), in.Typ))}
			read := b.UMin(b.Add(length, r.World.Address(1)), written)
			r.UBIf(r.Overlaps(Touch{Access: to, Size: written}, Touch{Access: from, Size: read}), "the strings overlap")
			if padded {
				rest := memory.Access{Pointer: memory.Pointer{Prov: to.Prov, Addr: b.Add(to.Addr, length)}}
				r.Memory = r.Mem.Fill(r.Mem.Copy(r.Memory, to, from, copied), rest, b.Sub(written, length), r.Mem.Data(b.BV(8, 0), b.False()))
			} else {
				r.Memory = r.Mem.Copy(r.Memory, to, from, copied)
			}
			if givesEnd {
				return r.offsetBy(r.Refresh(args[0])[0], in.Typ, length)
			}
			return r.Refresh(args[0])[0]
		}
		// A copy of unknown length is left to the attributes.
		if !s.isFixed(1) && !(padded && s.limit.IsConst() && s.limit.Value().Uint64() < 2) {
			return r.opaqueCall(in, args)
		}
		s.then = func(length Lane) Lane { return finish(length.Bits) }
		return s.run(r.Defined(s.limit), func(i uint64) (*smt.Term, Lane) { return b.IsZero(s.byteAt(1, i)), r.Defined(r.World.Address(i)) })
	}
}
