package llvm

import (
	"math/bits"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

func vectorInstructions() map[llvm.Op]instruction {
	return map[llvm.Op]instruction{
		llvm.OpExtractElement: func(r *Run, in *llvm.Instr) value {
			v, index := r.use(in.Args[0]), r.use(in.Args[1])[0]
			out := v[len(v)-1]
			for i := len(v) - 2; i >= 0; i-- {
				out = r.pick(r.indexIs(index, i), v[i], out)
			}
			return value{r.poisonIf(out, r.badIndex(index, len(v)))}
		},
		llvm.OpInsertElement: func(r *Run, in *llvm.Instr) value {
			args := r.operands(in)
			index := args[2][0]
			return r.build(in.Typ, func(i int, _ *llvm.Type) lane {
				return r.poisonIf(r.pick(r.indexIs(index, i), args[1][0], args[0][i]), r.badIndex(index, len(args[0])))
			})
		},
		llvm.OpShuffleVector: shuffle,
		llvm.OpExtractValue: func(r *Run, in *llvm.Instr) value {
			from, to := r.memberLanes(in)
			return r.use(in.Args[0])[from:to]
		},
		llvm.OpInsertValue: func(r *Run, in *llvm.Instr) value {
			from, to := r.memberLanes(in)
			return slices.Replace(slices.Clone(r.use(in.Args[0])), from, to, r.use(in.Args[1])...)
		},
		llvm.OpBitCast: func(r *Run, in *llvm.Instr) value { return r.bitcast(r.use(in.Args[0]), in.Typ) },
	}
}

func (r *Run) indexIs(index lane, i int) *smt.Term {
	if w := index.bits.Width(); bits.Len(uint(i)) <= w {
		return r.b.Eq(index.bits, r.b.BV(w, uint64(i)))
	}
	return r.b.False()
}

func (r *Run) badIndex(index lane, n int) *smt.Term {
	if w := index.bits.Width(); bits.Len(uint(n)) <= w {
		return r.b.Or(index.poison, r.b.Ule(r.b.BV(w, uint64(n)), index.bits))
	}
	return index.poison
}

// shuffle reads an undef mask element as poison, as LLVM has since release 17.
// Each copy of a lane is a use of its own.
func shuffle(r *Run, in *llvm.Instr) value {
	both := slices.Concat(r.use(in.Args[0]), r.use(in.Args[1]))
	mask, ok := in.Args[2].(*llvm.Const)
	if !ok || mask.Kind == llvm.ConstExpr {
		r.unsupported("a shuffle mask that is not a literal")
	}
	taken := make([]bool, len(both))
	return r.build(in.Typ, func(i int, t *llvm.Type) lane {
		switch c, _ := mask.Member(uint64(i)).(*llvm.Const); {
		case c != nil && (c.Kind == llvm.ConstUndef || c.Kind == llvm.ConstPoison):
			return r.poisonLane(t)
		case c != nil && c.Kind == llvm.ConstInt && c.Int.Uint64() < uint64(len(both)):
			k := c.Int.Uint64()
			defer func() { taken[k] = true }()
			return r.refreshIf(taken[k], both[k:k+1])[0]
		}
		r.unsupported("a shuffle mask that is not a literal in range")
		return lane{}
	})
}

// memberLanes returns the lanes of the member that extractvalue or insertvalue names.
func (r *Run) memberLanes(in *llvm.Instr) (from, to int) {
	t := in.Args[0].Type()
	r.scalars(t)
	for _, index := range in.Indices {
		for i := range uint64(index) {
			from += len(r.scalars(t.Member(i)))
		}
		t = t.Member(uint64(index))
	}
	return from, from + len(r.scalars(t))
}

// bitcast makes a lane poison if any lane that it overlaps is.
func (r *Run) bitcast(v value, to *llvm.Type) value {
	types := r.scalars(to)
	if len(types) == len(v) {
		return v
	}
	from, w := v[0].bits.Width(), r.width(types[0])
	parts := r.b.Split(r.joinLanes(v), w)
	if r.layout.BigEndian {
		slices.Reverse(parts)
	}
	return r.build(to, func(i int, _ *llvm.Type) lane {
		out := r.defined(parts[i])
		for _, l := range v[i*w/from : ((i+1)*w-1)/from+1] {
			out = r.poisonIf(out, l.poison)
		}
		return out
	})
}

func vectorIntrinsics() map[string]intrinsic {
	table := map[string]intrinsic{
		"vector.reverse": func(_ *Run, _ *llvm.Instr, args []value) value {
			out := slices.Clone(args[0])
			slices.Reverse(out)
			return out
		},
		"vector.extract": func(r *Run, in *llvm.Instr, args []value) value {
			from, n := r.subvectorStart(in.Typ, args[1]), uint64(r.members(in.Typ))
			if from+n > uint64(len(args[0])) {
				return r.poisonValue(in.Typ)
			}
			return args[0][from : from+n]
		},
		"vector.insert": func(r *Run, in *llvm.Instr, args []value) value {
			from, n := r.subvectorStart(in.Args[1].Type(), args[2]), uint64(len(args[1]))
			if from+n > uint64(len(args[0])) {
				return r.poisonValue(in.Typ)
			}
			return slices.Replace(slices.Clone(args[0]), int(from), int(from+n), args[1]...)
		},
		"vector.splice": func(r *Run, in *llvm.Instr, args []value) value {
			n, from := len(args[0]), int(int32(r.immediate(args[2])))
			if from < -n || from >= n {
				return r.poisonValue(in.Typ)
			}
			if from < 0 {
				from += n
			}
			return slices.Concat(args[0], args[1])[from : from+n]
		},
		"vector.splice.left": func(r *Run, in *llvm.Instr, args []value) value {
			return r.window(in, args, int64(r.immediate(args[2])))
		},
		"vector.splice.right": func(r *Run, in *llvm.Instr, args []value) value {
			return r.window(in, args, int64(len(args[0]))-int64(r.immediate(args[2])))
		},
		"vector.interleave2": func(r *Run, in *llvm.Instr, args []value) value {
			return r.build(in.Typ, func(i int, _ *llvm.Type) lane { return args[i%2][i/2] })
		},
		"vector.deinterleave2": func(r *Run, in *llvm.Instr, args []value) value {
			half := len(args[0]) / 2
			return r.build(in.Typ, func(i int, _ *llvm.Type) lane { return args[0][i%half*2+i/half] })
		},
		"stepvector": func(r *Run, in *llvm.Instr, _ []value) value {
			return r.build(in.Typ, func(i int, t *llvm.Type) lane { return r.defined(r.b.BV(t.Bits, uint64(i))) })
		},
	}
	for name, op := range map[string]termOp{
		"add": (*smt.Builder).Add, "mul": (*smt.Builder).Mul, "xor": (*smt.Builder).Xor,
		"and":  func(b *smt.Builder, x, y *smt.Term) *smt.Term { return b.And(x, y) },
		"or":   func(b *smt.Builder, x, y *smt.Term) *smt.Term { return b.Or(x, y) },
		"smin": (*smt.Builder).SMin, "smax": (*smt.Builder).SMax,
		"umin": (*smt.Builder).UMin, "umax": (*smt.Builder).UMax,
	} {
		table["vector.reduce."+name] = reduction(op)
	}
	return table
}

// window returns one vector's worth of lanes from the first two arguments, laid end to end.
func (r *Run) window(in *llvm.Instr, args []value, from int64) value {
	n := int64(len(args[0]))
	if from < 0 || from > n {
		r.unsupported("%s with an offset that lies outside its vectors", in.Call.Callee.Ref())
	}
	return slices.Concat(args[0], args[1])[from : from+n]
}

func (r *Run) subvectorStart(sub *llvm.Type, index value) uint64 {
	from := min(r.immediate(index), 1<<32)
	if sub.Scalable {
		from *= uint64(r.scale())
	}
	return from
}

func reduction(op termOp) intrinsic {
	return func(r *Run, _ *llvm.Instr, args []value) value {
		out := args[0][0]
		for _, l := range args[0][1:] {
			out = lane{bits: op(r.b, out.bits, l.bits), poison: r.b.Or(out.poison, l.poison)}
		}
		return value{out}
	}
}
