package llvm

import (
	"math/bits"
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/smt"
)

func vectorInstructions() map[llvm.Op]instruction {
	return map[llvm.Op]instruction{
		llvm.OpExtractElement: func(r *Run, in *llvm.Instr) Value {
			v, index := r.Use(in.Args[0]), r.Use(in.Args[1])[0]
			out := v[len(v)-1]
			for i := len(v) - 2; i >= 0; i-- {
				out = r.Pick(r.indexIs(index, i), v[i], out)
			}
			return Value{r.PoisonIf(out, r.badIndex(index, len(v)))}
		},
		llvm.OpInsertElement: func(r *Run, in *llvm.Instr) Value {
			args := r.operands(in)
			index := args[2][0]
			return r.build(in.Typ, func(i int, _ *llvm.Type) Lane {
				return r.PoisonIf(r.Pick(r.indexIs(index, i), args[1][0], args[0][i]), r.badIndex(index, len(args[0])))
			})
		},
		llvm.OpShuffleVector: shuffle,
		llvm.OpExtractValue: func(r *Run, in *llvm.Instr) Value {
			from, to := r.memberLanes(in)
			return r.Use(in.Args[0])[from:to]
		},
		llvm.OpInsertValue: func(r *Run, in *llvm.Instr) Value {
			from, to := r.memberLanes(in)
			return slices.Replace(slices.Clone(r.Use(in.Args[0])), from, to, r.Use(in.Args[1])...)
		},
		llvm.OpBitCast: func(r *Run, in *llvm.Instr) Value { return r.bitcast(r.Use(in.Args[0]), in.Typ) },
	}
}

func (r *Run) indexIs(index Lane, i int) *smt.Term {
	if w := index.Bits.Width(); bits.Len(uint(i)) <= w {
		return r.B.Eq(index.Bits, r.B.BV(w, uint64(i)))
	}
	return r.B.False()
}

func (r *Run) badIndex(index Lane, n int) *smt.Term {
	if w := index.Bits.Width(); bits.Len(uint(n)) <= w {
		return r.B.Or(index.Poison, r.B.Ule(r.B.BV(w, uint64(n)), index.Bits))
	}
	return index.Poison
}

// shuffle reads an undef mask element as poison, as LLVM has since release 17.
// Each copy of a lane is a use of its own.
func shuffle(r *Run, in *llvm.Instr) Value {
	both := slices.Concat(r.Use(in.Args[0]), r.Use(in.Args[1]))
	mask, ok := in.Args[2].(*llvm.Const)
	if !ok || mask.Kind == llvm.ConstExpr {
		r.Unsupported("a shuffle mask that is not a literal")
	}
	taken := make([]bool, len(both))
	return r.build(in.Typ, func(i int, t *llvm.Type) Lane {
		switch c, _ := mask.Member(uint64(i)).(*llvm.Const); {
		case c != nil && (c.Kind == llvm.ConstUndef || c.Kind == llvm.ConstPoison):
			return r.poisonLane(t)
		case c != nil && c.Kind == llvm.ConstInt && c.Int.Uint64() < uint64(len(both)):
			k := c.Int.Uint64()
			defer func() { taken[k] = true }()
			return r.refreshIf(taken[k], both[k:k+1])[0]
		}
		r.Unsupported("a shuffle mask that is not a literal in range")
		return Lane{}
	})
}

// memberLanes returns the lanes of the member that extractvalue or insertvalue names.
func (r *Run) memberLanes(in *llvm.Instr) (from, to int) {
	t := in.Args[0].Type()
	r.Scalars(t)
	for _, index := range in.Indices {
		for i := range uint64(index) {
			from += len(r.Scalars(t.Member(i)))
		}
		t = t.Member(uint64(index))
	}
	return from, from + len(r.Scalars(t))
}

// bitcast makes a lane poison if any lane that it overlaps is.
func (r *Run) bitcast(v Value, to *llvm.Type) Value {
	types := r.Scalars(to)
	if len(types) == len(v) {
		return v
	}
	from, w := v[0].Bits.Width(), r.Width(types[0])
	parts := r.B.Split(r.JoinLanes(v), w)
	if r.Layout.BigEndian {
		slices.Reverse(parts)
	}
	return r.build(to, func(i int, _ *llvm.Type) Lane {
		out := r.Defined(parts[i])
		for _, l := range v[i*w/from : ((i+1)*w-1)/from+1] {
			out = r.PoisonIf(out, l.Poison)
		}
		return out
	})
}

func vectorIntrinsics() map[string]intrinsic {
	table := map[string]intrinsic{
		"vector.reverse": func(_ *Run, _ *llvm.Instr, args []Value) Value {
			out := slices.Clone(args[0])
			slices.Reverse(out)
			return out
		},
		"vector.extract": func(r *Run, in *llvm.Instr, args []Value) Value {
			from, n := r.subvectorStart(in.Typ, args[1]), uint64(r.members(in.Typ))
			if from+n > uint64(len(args[0])) {
				return r.poisonValue(in.Typ)
			}
			return args[0][from : from+n]
		},
		"vector.insert": func(r *Run, in *llvm.Instr, args []Value) Value {
			from, n := r.subvectorStart(in.Args[1].Type(), args[2]), uint64(len(args[1]))
			if from+n > uint64(len(args[0])) {
				return r.poisonValue(in.Typ)
			}
			return slices.Replace(slices.Clone(args[0]), int(from), int(from+n), args[1]...)
		},
		"vector.splice": func(r *Run, in *llvm.Instr, args []Value) Value {
			n, from := len(args[0]), int(int32(r.immediate(args[2])))
			if from < -n || from >= n {
				return r.poisonValue(in.Typ)
			}
			if from < 0 {
				from += n
			}
			return slices.Concat(args[0], args[1])[from : from+n]
		},
		"vector.splice.left": func(r *Run, in *llvm.Instr, args []Value) Value {
			return r.window(in, args, int64(r.immediate(args[2])))
		},
		"vector.splice.right": func(r *Run, in *llvm.Instr, args []Value) Value {
			return r.window(in, args, int64(len(args[0]))-int64(r.immediate(args[2])))
		},
		"vector.interleave2": func(r *Run, in *llvm.Instr, args []Value) Value {
			return r.build(in.Typ, func(i int, _ *llvm.Type) Lane { return args[i%2][i/2] })
		},
		"vector.deinterleave2": func(r *Run, in *llvm.Instr, args []Value) Value {
			half := len(args[0]) / 2
			return r.build(in.Typ, func(i int, _ *llvm.Type) Lane { return args[0][i%half*2+i/half] })
		},
		"stepvector": func(r *Run, in *llvm.Instr, _ []Value) Value {
			return r.build(in.Typ, func(i int, t *llvm.Type) Lane { return r.Defined(r.B.BV(t.Bits, uint64(i))) })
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
func (r *Run) window(in *llvm.Instr, args []Value, from int64) Value {
	n := int64(len(args[0]))
	if from < 0 || from > n {
		r.Unsupported("%s with an offset that lies outside its vectors", in.Call.Callee.Ref())
	}
	return slices.Concat(args[0], args[1])[from : from+n]
}

func (r *Run) subvectorStart(sub *llvm.Type, index Value) uint64 {
	from := min(r.immediate(index), 1<<32)
	if sub.Scalable {
		from *= uint64(r.scale())
	}
	return from
}

func reduction(op termOp) intrinsic {
	return func(r *Run, _ *llvm.Instr, args []Value) Value {
		out := args[0][0]
		for _, l := range args[0][1:] {
			out = Lane{Bits: op(r.B, out.Bits, l.Bits), Poison: r.B.Or(out.Poison, l.Poison)}
		}
		return Value{out}
	}
}
