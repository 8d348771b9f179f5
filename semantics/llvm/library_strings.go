package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/memory"
	"github.com/assay-tv/assay/smt"
)

// A function that walks along bytes is unrolled while they are constant, and
// for a few that are not. A walk that goes further is an opaque call.
const (
	maxScanned      = 512
	maxUnknownBytes = 2  // when nothing limits the walk
	maxCountedBytes = 16 // when a constant count does

	maxComparedAtOnce = 128
)

// scan is one such walk.
type scan struct {
	r     *Run
	in    *llvm.Instr
	args  []Value
	limit *smt.Term       // of steps, or nil
	then  func(Lane) Lane // if set, runs once the walk has ended
	rest  func(Lane) Lane // if set, runs on the result of the opaque call
	fact  func(result Lane, steps uint64) *smt.Term

	unknown bool // the last step read a byte that is not fixed
}

func (r *Run) newScan(in *llvm.Instr, args []Value) *scan { return &scan{r: r, in: in, args: args} }

func (s *scan) settledArg(i int) Lane { return s.args[i][0].Rewrite(s.r.Settled) }

func (s *scan) isFixed(arg int) bool { return s.r.IsConstant(s.r.BlockOf(s.args[arg][0])).IsTrue() }

// laneAt reads byte i behind an argument.
func (s *scan) laneAt(arg int, offset *smt.Term) Lane {
	r, t := s.r, s.in.Args[arg].Type()
	if offset.IsConst() && offset.Value().IsZero() {
		r.demand(r.Refresh(s.args[arg]), "the address")
	}
	l := s.settledArg(arg)
	l.Poison = r.B.False()
	at := r.access(r.offsetBy(l, t, offset), t, r.World.Address(1), 1, llvm.Read)
	c := r.Load(at, llvm.IntType(8))[0]
	if s.isFixed(arg) {
		// Once past the end of every constant, the walk is over.
		start, end := r.Mem.Extent(r.BlockOf(l))
		r.Path = r.Path.And(r.B, r.B.Bool(!r.B.Ule(r.B.Sub(end, start), offset).IsTrue()))
	} else {
		s.unknown = s.unknown || !c.Bits.IsConst()
	}
	return c
}

// byteAt reads a byte on which the walk branches. It must not be poison.
func (s *scan) byteAt(arg int, i uint64) *smt.Term {
	return s.r.demand(s.fixUndef(s.laneAt(arg, s.r.World.Address(i))), "a byte of the string")[0].Bits
}

// fixUndef gives uninitialised bytes some value. LLVM may turn the call into loads that leave them undef.
func (s *scan) fixUndef(bytes ...Lane) Value {
	if r := s.r; r.NotesLicences && Value(bytes).HasUndef() {
		for _, l := range bytes {
			r.ApproximateIf(r.varies(l.Bits), "a string function reads an uninitialised byte")
		}
	}
	return s.r.freezeUndef(bytes)
}

// run takes steps until one says to stop with a result. At the limit, the result is atLimit.
func (s *scan) run(atLimit Lane, step func(i uint64) (stop *smt.Term, result Lane)) Value {
	r, b := s.r, s.r.B
	var ends []Arrival
	end := func(cond *smt.Term, result Lane) {
		going := r.Path
		r.Path = going.And(b, cond)
		if !r.Path.Dead() {
			ends = append(ends, Arrival{r.State, []Value{{result}}})
		}
		r.Path = going.And(b, b.Not(cond))
	}
	budget := maxUnknownBytes
	if s.limit != nil && b.Ule(s.limit, r.World.Address(maxCountedBytes)).IsTrue() {
		budget = maxCountedBytes
	}
	for i := range s.args {
		if s.args[i][0].Prov != nil && s.isFixed(i) && s.in.Typ.IsInt() {
			budget = maxCountedBytes
		}
	}
	var i uint64
	for ; !r.Path.Dead(); i++ {
		if s.limit != nil {
			end(b.Eq(s.limit, r.World.Address(i)), atLimit)
		}
		if r.Path.Dead() || budget == 0 || i == maxScanned {
			break
		}
		s.unknown = false
		end(step(i))
		if s.unknown {
			budget--
		}
	}
	if rest := r.State; len(ends) > 0 {
		done := r.Merge(ends)
		r.State = done.State
		if s.then != nil {
			done.Values[0] = Value{s.then(done.Values[0][0])}
		}
		ends, r.State = []Arrival{{r.State, done.Values}}, rest
	}
	if !r.Path.Dead() {
		c := r.describeCall(s.in, s.args)
		if c.Name == "bcmp" {
			// It asks what memcmp asks, and says less.
			c.Name = "memcmp"
		}
		result := r.interact(c)
		if s.rest != nil {
			result = Value{s.rest(result[0])}
		}
		if s.fact != nil && r.TrustsCallees {
			r.UBIf(b.Or(result[0].Poison, b.Not(s.fact(result[0], i))), "the library function gives an impossible result")
		}
		ends = append(ends, Arrival{r.State, []Value{result}})
	}
	if len(ends) == 0 {
		return r.poisonValue(s.in.Typ)
	}
	all := r.Merge(ends)
	r.State = all.State
	return all.Values[0]
}

func stringModels() map[string]intrinsic {
	return map[string]intrinsic{
		"strlen": stringLength, "strnlen": stringLength,
		"strcmp": compareStrings(true, true), "strncmp": compareStrings(true, true),
		"memcmp": compareStrings(false, true), "bcmp": compareStrings(false, false),
		"strspn": spanOf(false), "strcspn": spanOf(true), "strpbrk": spanOf(true),
		"memchr": findByte(false), "strchr": findByte(true), "memrchr": findLastByte, "strrchr": findLastCharacter,
	}
}

func stringLength(r *Run, in *llvm.Instr, args []Value) Value {
	b, s, w := r.B, r.newScan(in, args), in.Typ.Bits
	var atLimit Lane
	if len(args) > 1 {
		s.limit = r.byteCount(args[1])
		atLimit = r.Defined(b.ZExt(s.limit, w))
	}
	s.fact = func(n Lane, steps uint64) *smt.Term {
		if s.limit != nil {
			return b.And(b.Ule(b.BV(w, steps), n.Bits), b.Ule(n.Bits, atLimit.Bits))
		}
		return b.And(b.Ule(b.BV(w, steps), n.Bits), b.Not(b.IsNegative(n.Bits)))
	}
	return s.run(atLimit, func(i uint64) (*smt.Term, Lane) { return b.IsZero(s.byteAt(0, i)), r.Defined(b.BV(w, i)) })
}

// compareStrings is strcmp, memcmp and their kin. Of the result only the sign is fixed, and for bcmp not even that.
func compareStrings(stopsAtZero, ordered bool) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		b, s, sort := r.B, r.newScan(in, args), smt.BV(in.Typ.Bits)
		if len(args) > 2 {
			s.limit = r.byteCount(args[2])
		}
		if !stopsAtZero {
			r.doubtPoison(r.accessArgument(in, args, 0, s.limit, llvm.Read), s.limit)
			r.doubtPoison(r.accessArgument(in, args, 1, s.limit, llvm.Read), s.limit)
		}
		if r.Folds && s.settledArg(0) == s.settledArg(1) {
			return Value{r.Defined(b.Zero(sort))}
		}
		s.then = func(difference Lane) Lane {
			d := difference.Bits
			pick := r.Choose(d, b.Ite(b.IsNegative(d), b.Num(sort, -1), b.Num(sort, 1)))
			fits := b.NonZero(pick)
			if ordered {
				fits = b.And(fits, b.Eq(b.IsNegative(pick), b.IsNegative(d)))
			}
			return Lane{Bits: b.Ite(b.And(fits, b.NonZero(d)), pick, d), Poison: difference.Poison}
		}
		if !ordered {
			s.rest = s.then
		}
		return s.run(r.Defined(b.Zero(sort)), func(i uint64) (*smt.Term, Lane) {
			x, y := s.laneAt(0, r.World.Address(i)), s.laneAt(1, r.World.Address(i))
			if stopsAtZero {
				both := r.demand(s.fixUndef(x, y), "a byte of the string")
				x, y = both[0], both[1]
			} else {
				// Control must not depend on an undef that is still open.
				both := r.freezeUndef(Value{x, y})
				x, y = both[0], both[1]
			}
			result := Lane{Bits: b.Sub(b.ZExt(x.Bits, sort.Width()), b.ZExt(y.Bits, sort.Width())), Poison: b.Or(x.Poison, y.Poison)}
			return b.Or(result.Poison, b.Ne(x.Bits, y.Bits), b.And(b.Bool(stopsAtZero), b.IsZero(x.Bits))), result
		})
	}
}

// spanOf is strspn, strcspn and strpbrk, for a constant set of characters.
func spanOf(stopsInSet bool) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		b, s := r.B, search{scan: r.newScan(in, args)}
		start, _ := r.Mem.Extent(r.BlockOf(args[1][0]))
		if !s.isFixed(1) || !b.Sub(r.Pointer(args[1][0], in.Args[1].Type()).Addr, start).IsConst() {
			return r.opaqueCall(in, args)
		}
		var set []*smt.Term
		for i := uint64(0); !r.Path.Dead(); i++ {
			c := s.byteAt(1, i)
			if b.IsZero(c).IsTrue() {
				break
			}
			set = append(set, c)
			if !c.IsConst() || i == maxScanned {
				return r.opaqueCall(in, args)
			}
		}
		return s.run(Lane{}, func(i uint64) (*smt.Term, Lane) {
			c, member := s.byteAt(0, i), b.False()
			for _, k := range set {
				member = b.Or(member, b.Eq(c, k))
			}
			stop := b.Or(b.IsZero(c), b.Eq(member, b.Bool(stopsInSet)))
			if in.Typ.IsPointer() {
				return stop, r.Pick(member, s.found(r.World.Address(i)), r.scalar(in.Typ, b.BV(r.Width(in.Typ), 0), b.False()))
			}
			return stop, r.Defined(b.BV(in.Typ.Bits, i))
		})
	}
}

// doubtPoison covers the bytes of a short memcmp. LLVM compares them all at
// once, but also turns strcmp into a memcmp that runs past the string's end.
func (r *Run) doubtPoison(at memory.Access, size *smt.Term) {
	if n, ok := size.Uint64(); ok && n > 1 && n <= maxComparedAtOnce && r.NotesLicences {
		r.ApproximateIf(r.Mem.Load(r.Memory, at, n, false).Poison,
			"the LangRef does not say what memcmp gives if a byte after the first difference is poison")
	}
}

// search holds what the functions that look for a byte share.
type search struct {
	*scan
	wanted *smt.Term
	null   Lane
}

func (r *Run) newSearch(in *llvm.Instr, args []Value) search {
	s := search{scan: r.newScan(in, args), null: r.scalar(in.Typ, r.B.BV(r.Width(in.Typ), 0), r.B.False())}
	s.wanted = r.B.ZExt(r.demand(args[1], "the character")[0].Bits, 8)
	if len(args) > 2 {
		s.limit = r.byteCount(args[2])
	}
	s.args = slices.Clone(args)
	s.args[1] = Value{r.Defined(r.B.ZExt(s.wanted, args[1][0].Bits.Width()))}
	return s
}

func (s search) found(offset *smt.Term) Lane {
	l := s.r.offsetBy(s.settledArg(0), s.in.Typ, offset)
	l.Poison = s.r.B.False()
	return l
}

func findByte(stopsAtZero bool) intrinsic {
	return func(r *Run, in *llvm.Instr, args []Value) Value {
		b, s := r.B, r.newSearch(in, args)
		return s.run(s.null, func(i uint64) (*smt.Term, Lane) {
			c := s.byteAt(0, i)
			hit := b.Eq(c, s.wanted)
			return b.Or(hit, b.And(b.Bool(stopsAtZero), b.IsZero(c))), r.Pick(hit, s.found(r.World.Address(i)), s.null)
		})
	}
}

// findLastByte walks forwards too, so that its offsets are constant.
func findLastByte(r *Run, in *llvm.Instr, args []Value) Value {
	b, s := r.B, r.newSearch(in, args)
	r.accessArgument(in, args, 0, s.limit, llvm.Read)
	last := s.null
	return s.run(s.null, func(i uint64) (*smt.Term, Lane) {
		c := s.fixUndef(s.laneAt(0, r.World.Address(i)))[0]
		last = r.PoisonIf(r.Pick(b.Eq(c.Bits, s.wanted), s.found(r.World.Address(i)), last), c.Poison)
		return b.Eq(s.limit, r.World.Address(i+1)), last
	})
}

func findLastCharacter(r *Run, in *llvm.Instr, args []Value) Value {
	b, s := r.B, r.newSearch(in, args)
	last := s.null
	return s.run(s.null, func(i uint64) (*smt.Term, Lane) {
		c := s.byteAt(0, i)
		last = r.Pick(b.Eq(c, s.wanted), s.found(r.World.Address(i)), last)
		return b.IsZero(c), last
	})
}
