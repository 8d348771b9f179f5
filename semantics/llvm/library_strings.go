package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/internal/memory"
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
	args  []value
	limit *smt.Term       // of steps, or nil
	then  func(lane) lane // if set, runs once the walk has ended
	rest  func(lane) lane // if set, runs on the result of the opaque call
	fact  func(result lane, steps uint64) *smt.Term

	unknown bool // the last step read a byte that is not fixed
}

func (r *Run) newScan(in *llvm.Instr, args []value) *scan { return &scan{r: r, in: in, args: args} }

func (s *scan) settledArg(i int) lane { return s.args[i][0].rewrite(s.r.settled) }

func (s *scan) isFixed(arg int) bool { return s.r.isConstant(s.r.blockOf(s.args[arg][0])).IsTrue() }

// laneAt reads byte i behind an argument.
func (s *scan) laneAt(arg int, offset *smt.Term) lane {
	r, t := s.r, s.in.Args[arg].Type()
	if offset.IsConst() && offset.Value().IsZero() {
		r.demand(r.refresh(s.args[arg]), "the address")
	}
	l := s.settledArg(arg)
	l.poison = r.b.False()
	at := r.access(r.offsetBy(l, t, offset), t, r.world.Address(1), 1, llvm.Read)
	c := r.load(at, llvm.IntType(8))[0]
	if s.isFixed(arg) {
		// Once past the end of every constant, the walk is over.
		start, end := r.mem.Extent(r.blockOf(l))
		r.path = r.path.and(r.b, r.b.Bool(!r.b.Ule(r.b.Sub(end, start), offset).IsTrue()))
	} else {
		s.unknown = s.unknown || !c.bits.IsConst()
	}
	return c
}

// byteAt reads a byte on which the walk branches. It must not be poison.
func (s *scan) byteAt(arg int, i uint64) *smt.Term {
	return s.r.demand(s.fixUndef(s.laneAt(arg, s.r.world.Address(i))), "a byte of the string")[0].bits
}

// fixUndef gives uninitialised bytes some value. LLVM may turn the call into loads that leave them undef.
func (s *scan) fixUndef(bytes ...lane) value {
	if r := s.r; r.notesLicences && value(bytes).hasUndef() {
		for _, l := range bytes {
			r.approximateIf(r.varies(l.bits), "a string function reads an uninitialised byte")
		}
	}
	return s.r.freezeUndef(bytes)
}

// run takes steps until one says to stop with a result. At the limit, the result is atLimit.
func (s *scan) run(atLimit lane, step func(i uint64) (stop *smt.Term, result lane)) value {
	r, b := s.r, s.r.b
	var ends []arrival
	end := func(cond *smt.Term, result lane) {
		going := r.path
		if r.path = going.and(b, cond); !r.path.dead() {
			ends = append(ends, arrival{r.state, []value{{result}}})
		}
		r.path = going.and(b, b.Not(cond))
	}
	budget := maxUnknownBytes
	if s.limit != nil && b.Ule(s.limit, r.world.Address(maxCountedBytes)).IsTrue() {
		budget = maxCountedBytes
	}
	for i := range s.args {
		if s.args[i][0].prov != nil && s.isFixed(i) && s.in.Typ.IsInt() {
			budget = maxCountedBytes
		}
	}
	var i uint64
	for ; !r.path.dead(); i++ {
		if s.limit != nil {
			end(b.Eq(s.limit, r.world.Address(i)), atLimit)
		}
		if r.path.dead() || budget == 0 || i == maxScanned {
			break
		}
		s.unknown = false
		if end(step(i)); s.unknown {
			budget--
		}
	}
	if rest := r.state; len(ends) > 0 {
		done := r.merge(ends)
		if r.state = done.state; s.then != nil {
			done.values[0] = value{s.then(done.values[0][0])}
		}
		ends, r.state = []arrival{{r.state, done.values}}, rest
	}
	if !r.path.dead() {
		c := r.describeCall(s.in, s.args)
		if c.name == "bcmp" {
			// It asks what memcmp asks, and says less.
			c.name = "memcmp"
		}
		result := r.interact(c)
		if s.rest != nil {
			result = value{s.rest(result[0])}
		}
		if s.fact != nil && r.trustsCallees {
			r.ubIf(b.Or(result[0].poison, b.Not(s.fact(result[0], i))), "the library function gives an impossible result")
		}
		ends = append(ends, arrival{r.state, []value{result}})
	}
	if len(ends) == 0 {
		return r.poisonValue(s.in.Typ)
	}
	all := r.merge(ends)
	r.state = all.state
	return all.values[0]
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

func stringLength(r *Run, in *llvm.Instr, args []value) value {
	b, s, w := r.b, r.newScan(in, args), in.Typ.Bits
	var atLimit lane
	if len(args) > 1 {
		s.limit = r.byteCount(args[1])
		atLimit = r.defined(b.ZExt(s.limit, w))
	}
	s.fact = func(n lane, steps uint64) *smt.Term {
		if s.limit != nil {
			return b.And(b.Ule(b.BV(w, steps), n.bits), b.Ule(n.bits, atLimit.bits))
		}
		return b.And(b.Ule(b.BV(w, steps), n.bits), b.Not(b.IsNegative(n.bits)))
	}
	return s.run(atLimit, func(i uint64) (*smt.Term, lane) { return b.IsZero(s.byteAt(0, i)), r.defined(b.BV(w, i)) })
}

// compareStrings is strcmp, memcmp and their kin. Of the result only the sign is fixed, and for bcmp not even that.
func compareStrings(stopsAtZero, ordered bool) intrinsic {
	return func(r *Run, in *llvm.Instr, args []value) value {
		b, s, sort := r.b, r.newScan(in, args), smt.BV(in.Typ.Bits)
		if len(args) > 2 {
			s.limit = r.byteCount(args[2])
		}
		if !stopsAtZero {
			r.doubtPoison(r.accessArgument(in, args, 0, s.limit, llvm.Read), s.limit)
			r.doubtPoison(r.accessArgument(in, args, 1, s.limit, llvm.Read), s.limit)
		}
		if r.folds && s.settledArg(0) == s.settledArg(1) {
			return value{r.defined(b.Zero(sort))}
		}
		s.then = func(difference lane) lane {
			d := difference.bits
			pick := r.choose(d, b.Ite(b.IsNegative(d), b.Num(sort, -1), b.Num(sort, 1)))
			fits := b.NonZero(pick)
			if ordered {
				fits = b.And(fits, b.Eq(b.IsNegative(pick), b.IsNegative(d)))
			}
			return lane{bits: b.Ite(b.And(fits, b.NonZero(d)), pick, d), poison: difference.poison}
		}
		if !ordered {
			s.rest = s.then
		}
		return s.run(r.defined(b.Zero(sort)), func(i uint64) (*smt.Term, lane) {
			x, y := s.laneAt(0, r.world.Address(i)), s.laneAt(1, r.world.Address(i))
			if stopsAtZero {
				both := r.demand(s.fixUndef(x, y), "a byte of the string")
				x, y = both[0], both[1]
			} else {
				// Control must not depend on an undef that is still open.
				both := r.freezeUndef(value{x, y})
				x, y = both[0], both[1]
			}
			result := lane{bits: b.Sub(b.ZExt(x.bits, sort.Width()), b.ZExt(y.bits, sort.Width())), poison: b.Or(x.poison, y.poison)}
			return b.Or(result.poison, b.Ne(x.bits, y.bits), b.And(b.Bool(stopsAtZero), b.IsZero(x.bits))), result
		})
	}
}

// spanOf is strspn, strcspn and strpbrk, for a constant set of characters.
func spanOf(stopsInSet bool) intrinsic {
	return func(r *Run, in *llvm.Instr, args []value) value {
		b, s := r.b, search{scan: r.newScan(in, args)}
		start, _ := r.mem.Extent(r.blockOf(args[1][0]))
		if !s.isFixed(1) || !b.Sub(r.pointer(args[1][0], in.Args[1].Type()).Addr, start).IsConst() {
			return r.opaqueCall(in, args)
		}
		var set []*smt.Term
		for i := uint64(0); !r.path.dead(); i++ {
			c := s.byteAt(1, i)
			if b.IsZero(c).IsTrue() {
				break
			}
			if set = append(set, c); !c.IsConst() || i == maxScanned {
				return r.opaqueCall(in, args)
			}
		}
		return s.run(lane{}, func(i uint64) (*smt.Term, lane) {
			c, member := s.byteAt(0, i), b.False()
			for _, k := range set {
				member = b.Or(member, b.Eq(c, k))
			}
			stop := b.Or(b.IsZero(c), b.Eq(member, b.Bool(stopsInSet)))
			if in.Typ.IsPointer() {
				return stop, r.pick(member, s.found(r.world.Address(i)), r.scalar(in.Typ, b.BV(r.width(in.Typ), 0), b.False()))
			}
			return stop, r.defined(b.BV(in.Typ.Bits, i))
		})
	}
}

// doubtPoison covers the bytes of a short memcmp. LLVM compares them all at
// once, but also turns strcmp into a memcmp that runs past the string's end.
func (r *Run) doubtPoison(at memory.Access, size *smt.Term) {
	if n, ok := size.Uint64(); ok && n > 1 && n <= maxComparedAtOnce && r.notesLicences {
		r.approximateIf(r.mem.Load(r.memory, at, n, false).Poison, "the LangRef does not say what memcmp gives if a byte after the first difference is poison")
	}
}

// search holds what the functions that look for a byte share.
type search struct {
	*scan
	wanted *smt.Term
	null   lane
}

func (r *Run) newSearch(in *llvm.Instr, args []value) search {
	s := search{scan: r.newScan(in, args), null: r.scalar(in.Typ, r.b.BV(r.width(in.Typ), 0), r.b.False())}
	s.wanted = r.b.ZExt(r.demand(args[1], "the character")[0].bits, 8)
	if len(args) > 2 {
		s.limit = r.byteCount(args[2])
	}
	s.args = slices.Clone(args)
	s.args[1] = value{r.defined(r.b.ZExt(s.wanted, args[1][0].bits.Width()))}
	return s
}

func (s search) found(offset *smt.Term) lane {
	l := s.r.offsetBy(s.settledArg(0), s.in.Typ, offset)
	l.poison = s.r.b.False()
	return l
}

func findByte(stopsAtZero bool) intrinsic {
	return func(r *Run, in *llvm.Instr, args []value) value {
		b, s := r.b, r.newSearch(in, args)
		return s.run(s.null, func(i uint64) (*smt.Term, lane) {
			c := s.byteAt(0, i)
			hit := b.Eq(c, s.wanted)
			return b.Or(hit, b.And(b.Bool(stopsAtZero), b.IsZero(c))), r.pick(hit, s.found(r.world.Address(i)), s.null)
		})
	}
}

// findLastByte walks forwards too, so that its offsets are constant.
func findLastByte(r *Run, in *llvm.Instr, args []value) value {
	b, s := r.b, r.newSearch(in, args)
	r.accessArgument(in, args, 0, s.limit, llvm.Read)
	last := s.null
	return s.run(s.null, func(i uint64) (*smt.Term, lane) {
		c := s.fixUndef(s.laneAt(0, r.world.Address(i)))[0]
		last = r.poisonIf(r.pick(b.Eq(c.bits, s.wanted), s.found(r.world.Address(i)), last), c.poison)
		return b.Eq(s.limit, r.world.Address(i+1)), last
	})
}

func findLastCharacter(r *Run, in *llvm.Instr, args []value) value {
	b, s := r.b, r.newSearch(in, args)
	last := s.null
	return s.run(s.null, func(i uint64) (*smt.Term, lane) {
		c := s.byteAt(0, i)
		last = r.pick(b.Eq(c, s.wanted), s.found(r.world.Address(i)), last)
		return b.IsZero(c), last
	})
}
