package llvm

import (
	"maps"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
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
		bits, poison = f(r.b, x[0])
		return r.b.ZExt(bits, in.Typ.Bits), poison
	})
}

// inRange is a character test, which may say yes with any number but 0.
func inRange(first, count uint64) intrinsic {
	return lanewise(func(r *Run, in *llvm.Instr, x []*smt.Term) (bits, poison *smt.Term) {
		b, w := r.b, x[0].Width()
		one := b.BV(in.Typ.Bits, 1)
		yes := r.choose(one)
		return b.Ite(b.Ult(b.Sub(x[0], b.BV(w, first)), b.BV(w, count)), b.Ite(b.IsZero(yes), one, yes), b.Zero(one.Sort())), nil
	})
}

// isDigit is defined only for EOF and the values of unsigned char (C23, 7.4).
func isDigit(r *Run, in *llvm.Instr, args []value) value {
	b, c := r.b, args[0][0]
	w := c.bits.Width()
	r.ubIf(b.Or(c.poison, b.Ult(b.BV(w, 256), b.Add(c.bits, b.BV(w, 1)))), "the argument of isdigit is neither EOF nor an unsigned char")
	r.observeHazard(c)
	return inRange('0', 10)(r, in, args)
}

func copyModels() map[string]intrinsic {
	giving := func(meaning intrinsic, end bool) intrinsic {
		return func(r *Run, in *llvm.Instr, args []value) value {
			meaning(r, in, args)
			result := r.refresh(args[0])
			if end {
				result = value{r.offsetBy(result[0], in.Typ, args[2][0].rewrite(r.settled).bits)}
			}
			return result
		}
	}
	return map[string]intrinsic{
		"memcpy": giving(copyBytes(false), false), "memmove": giving(copyBytes(true), false),
		"mempcpy": giving(copyBytes(false), true), "memset": giving(setBytes, false),
		"bcopy": func(r *Run, in *llvm.Instr, args []value) value {
			size := r.byteCount(args[2])
			from, to := r.accessArgument(in, args, 0, size, llvm.Read), r.accessArgument(in, args, 1, size, llvm.Write)
			r.memory = r.mem.Copy(r.memory, to, from, size)
			return nil
		},
		"bzero": func(r *Run, in *llvm.Instr, args []value) value {
			return setBytes(r, in, []value{args[0], {r.defined(r.b.BV(8, 0))}, args[1]})
		},
		"strcpy": copyString(false, false), "stpcpy": copyString(false, true),
		"strncpy": copyString(true, false), "stpncpy": copyString(true, true),
	}
}

func (r *Run) offsetBy(l lane, t *llvm.Type, n *smt.Term) lane {
	addr := r.address(l, t)
	return r.withAddress(l, r.b.Add(addr, r.b.ZExt(n, addr.Width())))
}

// copyString is strcpy and its kin. A padded copy writes exactly its third argument's count of bytes.
func copyString(padded, givesEnd bool) intrinsic {
	return func(r *Run, in *llvm.Instr, args []value) value {
		b, s := r.b, r.newScan(in, args)
		if padded {
			s.limit = r.byteCount(args[2])
		}
		finish := func(length *smt.Term) lane {
			copied, written := b.Add(length, r.world.Address(1)), s.limit
			if padded {
				copied = length
			} else {
				written = copied
			}
			to := r.accessArgument(in, s.args, 0, written, llvm.Write)
			from := memory.Access{Pointer: r.mem.Resolve(r.memory, r.pointer(s.settledArg(1), in.Typ))}
			read := b.UMin(b.Add(length, r.world.Address(1)), written)
			r.ubIf(r.overlaps(touch{Access: to, size: written}, touch{Access: from, size: read}), "the strings overlap")
			if padded {
				rest := memory.Access{Pointer: memory.Pointer{Prov: to.Prov, Addr: b.Add(to.Addr, length)}}
				r.memory = r.mem.Fill(r.mem.Copy(r.memory, to, from, copied), rest, b.Sub(written, length), r.mem.Data(b.BV(8, 0), b.False()))
			} else {
				r.memory = r.mem.Copy(r.memory, to, from, copied)
			}
			if givesEnd {
				return r.offsetBy(r.refresh(args[0])[0], in.Typ, length)
			}
			return r.refresh(args[0])[0]
		}
		// A copy of unknown length is left to the attributes.
		if !s.isFixed(1) && !(padded && s.limit.IsConst() && s.limit.Value().Uint64() < 2) {
			return r.opaqueCall(in, args)
		}
		s.then = func(length lane) lane { return finish(length.bits) }
		return s.run(r.defined(s.limit), func(i uint64) (*smt.Term, lane) { return b.IsZero(s.byteAt(1, i)), r.defined(r.world.Address(i)) })
	}
}
