package llvm

// Traits is a set of facts about an intrinsic, from its row of intrinsicFamilies.
// They hold whatever its declaration says. The lack of a trait promises nothing.
type Traits uint16

const (
	// Pure marks an intrinsic whose result depends only on its arguments. It accesses no
	// memory and has no undefined behaviour, though it may give poison, as llvm.abs does.
	// It makes no choice unless it also has the trait Chooses.
	Pure Traits = 1 << iota
	// Chooses marks a pure intrinsic of which two calls with the same arguments may
	// differ. For example, llvm.sqrt may give any of several NaNs for -1.
	Chooses
	// Copies marks an intrinsic whose arguments start with a destination, a source and a length in bytes.
	Copies
	// Fills marks an intrinsic whose arguments start with a destination, a byte and a length in bytes.
	Fills
	// MayOverlap marks a copy whose source and destination may overlap.
	MayOverlap
	// Inline marks a transfer that never becomes a call of the C library.
	Inline
	// ElementAtomic marks a transfer by unordered atomic accesses. Its last
	// argument is their size, where the other transfers have a volatile flag.
	ElementAtomic
	// Lifetime marks llvm.lifetime.start and llvm.lifetime.end, whose last argument is the object.
	Lifetime

	// Transfers stands for memcpy, memmove and memset in all their forms.
	Transfers = Copies | Fills
)

// HasAny reports whether t has one of the given traits.
func (t Traits) HasAny(traits Traits) bool { return t&traits != 0 }

// IsBasicTransfer reports whether these are the traits of llvm.memcpy,
// llvm.memmove or llvm.memset, and not of an inline or atomic form.
func (t Traits) IsBasicTransfer() bool { return t.HasAny(Transfers) && !t.HasAny(Inline|ElementAtomic) }

// IsNonAtomicTransfer reports whether these are the traits of a basic or an inline transfer.
func (t Traits) IsNonAtomicTransfer() bool { return t.HasAny(Transfers) && !t.HasAny(ElementAtomic) }

// IntrinsicTraits returns the traits of the intrinsic with a name as [Function.Intrinsic] gives it.
func IntrinsicTraits(name string) Traits { return knownIntrinsics()[name].traits }

// Traits returns the traits of the intrinsic that in calls. Other instructions have none.
func (in *Instr) Traits() Traits {
	if f := in.Callee(); f != nil {
		return IntrinsicTraits(f.Intrinsic())
	}
	return 0
}

// IsSimpleTransfer reports whether in is a basic transfer that is not volatile:
//
//	call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %n, i1 false)
func (in *Instr) IsSimpleTransfer() bool {
	return in.Traits().IsBasicTransfer() && len(in.Args) == 4 && in.Args[3].Ref() == "false"
}
