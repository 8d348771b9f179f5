package escape

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
)

// drift says how far a value may be from the pointer that it is based on.
type drift uint8

const (
	inPlace  drift = iota
	inBounds       // within one object, which neither wraps nor holds null
	anywhere
)

// copyOf describes a value that may be based on the pointer.
type copyOf struct {
	carries llvm.CaptureSet
	drift   drift
}

// flow follows a pointer through the values of a function, on all paths at once.
type flow struct {
	Pointer
	rules  Rules
	users  map[llvm.Value][]*llvm.Instr
	copies map[llvm.Value]copyOf
	work   []llvm.Value
	pure   map[llvm.Value]bool // based on the pointer in every run
	found  llvm.Captures
	steps  []step
}

// Bound returns all that any run of the function may capture of a pointer,
// given what the attributes of its callees promise.
func Bound(p Pointer, rules Rules) llvm.Captures { return follow(p, rules).found }

// Suspect returns an instruction that puts a component into the bound, or nil.
func Suspect(q Question, rules Rules) *llvm.Instr {
	for _, s := range follow(q.Pointer, rules).steps {
		if q.Exceeds(s.found, llvm.Captures{}) {
			return s.instr
		}
	}
	return nil
}

// step is an instruction that adds to what is found.
type step struct {
	instr *llvm.Instr
	found llvm.Captures
}

func (f *flow) record(in *llvm.Instr) {
	if len(f.steps) == 0 || f.steps[len(f.steps)-1].found != f.found {
		f.steps = append(f.steps, step{in, f.found})
	}
}

func follow(p Pointer, rules Rules) *flow {
	f := &flow{Pointer: p, rules: rules, users: p.Func.Users(), copies: map[llvm.Value]copyOf{}}
	graph := p.Func.Graph()
	for v, users := range f.users {
		f.users[v] = slices.DeleteFunc(users, func(in *llvm.Instr) bool { return !graph.Reachable(in.Parent.Index) })
	}
	f.findPure()
	f.reach(p.Value, copyOf{llvm.CaptureAll, inPlace})
	if load, ok := p.Value.(*llvm.Instr); ok && p.Kind == Loaded {
		for _, user := range f.users[load.Args[0]] {
			if user.Op == llvm.OpLoad && user != load {
				f.reload(user, copyOf{llvm.CaptureAll, inPlace})
				f.record(user)
			}
		}
	}
	for ; len(f.work) > 0; f.work = f.work[1:] {
		for _, user := range f.users[f.work[0]] {
			f.use(user, f.work[0])
			f.record(user)
		}
	}
	if p.Kind == Loaded {
		f.otherReads()
	}
	return f
}

func (f *flow) reach(v llvm.Value, c copyOf) {
	old := f.copies[v]
	c = (copyOf{c.carries | old.carries, max(c.drift, old.drift)})
	if c != old {
		f.copies[v], f.work = c, append(f.work, v)
	}
}

// pointerOperands returns the operands whose provenance an instruction's result has.
func pointerOperands(in *llvm.Instr) []llvm.Value {
	switch in.Op {
	case llvm.OpGetElementPtr, llvm.OpBitCast:
		return in.Args[:1]
	case llvm.OpSelect:
		return in.Args[1:]
	case llvm.OpPhi:
		return in.Args
	}
	return nil
}

// findPure starts from every value that could be pure, and drops those with an operand that is not.
func (f *flow) findPure() {
	// An instruction that runs more than once makes several pointers.
	in, isInstr := f.Value.(*llvm.Instr)
	f.pure = map[llvm.Value]bool{f.Value: f.Value.Type().IsPointer() && (!isInstr || in.Parent.Index == 0)}
	for in := range f.Func.Instrs() {
		if in.Typ.IsPointer() && pointerOperands(in) != nil {
			f.pure[in] = true
		}
	}
	for changed := true; changed; {
		changed = false
		for in := range f.Func.Instrs() {
			if f.pure[in] && slices.ContainsFunc(pointerOperands(in), func(v llvm.Value) bool { return !f.pure[v] }) {
				f.pure[in], changed = false, true
			}
		}
	}
}

// otherReads accounts for the instructions that may copy a loaded pointer from where it lies.
func (f *flow) otherReads() {
	for in := range f.Func.Instrs() {
		if in.Op == llvm.OpAtomicRMW || in.Op == llvm.OpCmpXchg || in.Call != nil && mayRead(in) {
			f.found.Other = llvm.CaptureAll
			f.record(in)
		}
	}
}

func (f *flow) reload(load *llvm.Instr, c copyOf) {
	if load.Typ.Equal(f.Value.Type()) && !load.Flags.Has(llvm.Volatile) {
		f.reach(load, c)
	} else {
		f.found.Other |= c.carries
	}
}

// use accounts for one instruction that has the copy v among its operands.
func (f *flow) use(in *llvm.Instr, v llvm.Value) {
	c := f.copies[v]
	switch in.Op {
	case llvm.OpGetElementPtr:
		f.reach(in, copyOf{c.carries, max(c.drift, f.driftOf(in))})
	case llvm.OpBitCast, llvm.OpPhi, llvm.OpSelect, llvm.OpExtractValue, llvm.OpInsertValue,
		llvm.OpExtractElement, llvm.OpInsertElement, llvm.OpShuffleVector:
		f.reach(in, c)
	case llvm.OpFreeze:
		// It gives an offset that was out of bounds a value.
		if c.drift == inBounds {
			c.drift = anywhere
		}
		f.reach(in, c)
	case llvm.OpAddrSpaceCast:
		f.reach(in, copyOf{c.carries, anywhere})
	case llvm.OpLoad, llvm.OpStore, llvm.OpAtomicRMW, llvm.OpCmpXchg:
		f.access(in, v)
	case llvm.OpICmp:
		f.compare(in, v)
	case llvm.OpPtrToAddr:
		f.inspect(llvm.CaptureAddress)
	case llvm.OpRet:
		f.found.Ret |= c.carries
	case llvm.OpCall, llvm.OpInvoke:
		f.call(in, v)
	default:
		f.found.Other |= c.carries | llvm.CaptureAddress
	}
}

func (f *flow) nullIsValid() bool {
	return f.Value.Type().Scalar().AddrSpace != 0 || f.Func.Attrs.Has(llvm.AttrNullPointerIsValid)
}

func (f *flow) driftOf(gep *llvm.Instr) drift {
	moves := slices.ContainsFunc(gep.Args[1:], func(v llvm.Value) bool {
		c, ok := v.(*llvm.Const)
		return !ok || c.Kind != llvm.ConstInt || c.Int.Sign() != 0
	})
	switch {
	case !moves:
		return inPlace
	case gep.Flags.Has(llvm.InBounds):
		return inBounds
	}
	return anywhere
}

func (f *flow) inspect(part llvm.CaptureSet) {
	if !f.rules.Exempt(f.Pointer) {
		f.found.Other |= part
	}
}

func (f *flow) access(in *llvm.Instr, v llvm.Value) {
	address := 0
	if in.Op == llvm.OpStore {
		address = 1
	}
	for i, operand := range in.Args {
		switch {
		case operand != v:
		case i == address && in.Flags.Has(llvm.Volatile):
			f.found.Other |= llvm.CaptureAddress
		case i == address:
		case in.Op == llvm.OpStore && v.Type().IsPointer() && f.isVariable(in.Args[1], v.Type()):
			for _, user := range f.users[in.Args[1]] {
				if user.Op == llvm.OpLoad {
					f.reload(user, f.copies[v])
				}
			}
		default:
			f.found.Other |= (f.copies[v].carries | llvm.CaptureAddress) & allowedByMetadata(in)
		}
	}
}

// allowedByMetadata returns what a store's !captures allows to be captured of the stored pointer.
func allowedByMetadata(in *llvm.Instr) llvm.CaptureSet {
	md := in.Metadata.Get("captures")
	if md == nil || in.Op != llvm.OpStore {
		return llvm.CaptureAll
	}
	var allowed llvm.CaptureSet
	for _, word := range md.Elems {
		// A test for null may be on any offset from the pointer, and so tell any address.
		switch {
		case word != nil && (word.Str == "address" || word.Str == "address_is_null"):
			allowed |= llvm.CaptureAddress
		case word != nil && word.Str == "read_provenance":
			allowed |= llvm.CaptureReadProvenance
		case word != nil && word.Str == "provenance":
			allowed |= llvm.CaptureProvenance
		default:
			return llvm.CaptureAll
		}
	}
	return allowed
}

// isVariable reports whether slot is an alloca that is only loaded and stored whole, as a t.
func (f *flow) isVariable(slot llvm.Value, t *llvm.Type) bool {
	if in, ok := slot.(*llvm.Instr); !ok || in.Op != llvm.OpAlloca {
		return false
	}
	return !slices.ContainsFunc(f.users[slot], func(in *llvm.Instr) bool {
		switch {
		case in.Flags.Has(llvm.Volatile) || in.Ordering != llvm.NotAtomic:
			return true
		case in.Op == llvm.OpStore:
			return in.Args[0] == slot || !in.Args[0].Type().Equal(t)
		}
		return in.Op != llvm.OpLoad && !in.Traits().HasAny(llvm.Lifetime)
	})
}

func (f *flow) compare(in *llvm.Instr, v llvm.Value) {
	other := in.Args[0]
	if other == v {
		other = in.Args[1]
	}
	equality := in.Pred == llvm.IntEQ || in.Pred == llvm.IntNE
	unsigned := slices.Contains([]llvm.Pred{llvm.IntULT, llvm.IntULE, llvm.IntUGT, llvm.IntUGE}, in.Pred)
	switch null, _ := other.(*llvm.Const); {
	// Between two offsets from one pointer, the offsets decide. The other operand gets its own turn.
	case f.pure[v] && f.pure[other] && (equality || unsigned && f.copies[v].drift <= inBounds):
	case equality && null != nil && null.Kind == llvm.ConstNull:
		f.testNull(v)
	default:
		f.inspect(llvm.CaptureAddress)
	}
}

// testNull accounts for asking whether the copy v is null.
func (f *flow) testNull(v llvm.Value) {
	param, _ := f.Value.(*llvm.Param)
	switch drift := f.copies[v].drift; {
	case drift == anywhere || drift == inBounds && f.nullIsValid():
		f.inspect(llvm.CaptureAddress)
	case f.Kind == Allocation && !f.nullIsValid():
	case param != nil && param.Attrs.Has(llvm.AttrNonNull) && (f.pure[v] || param.Attrs.Has(llvm.AttrNoUndef)):
	case param != nil && param.Attrs.Has(llvm.AttrDereferenceable) && !f.nullIsValid():
	default:
		f.inspect(llvm.CaptureAddressIsNull)
	}
}
