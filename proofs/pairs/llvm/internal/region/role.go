package region

// Role is a meaning that LLVM IR cannot spell.
type Role uint8

// The roles.
const (
	// AnySet is a parameter that stands for any set of values, as "and i8 undef, 1" does.
	AnySet Role = iota + 1
	// Resumed is a call of llvm.fake.use, after which each alloca before it may be alive or dead, and holds any bytes.
	Resumed
	// Escaped is an alloca whose address the outside has by then.
	Escaped
	// EscapesLater is an alloca whose address gets out only in the region, or after it.
	EscapesLater
	// Anywhere is a copy of a parameter whose pointers may also lead to those allocas.
	Anywhere
	// Holding is a call of llvm.fake.use that puts its second argument where its first points, even if that is dead.
	Holding
	// Concrete is a select that gives its first arm unless that is poison, and then its second.
	// A pointer without provenance takes that of the second.
	Concrete
	// NotFalse is a condition that is assumed to be true or poison.
	NotFalse
	// Probe is an instruction that the source runs only to state a claim at an exit. It must be defined, and is no
	// excuse for an access of the target. If its original has a !tbaa, the source must have made such an access.
	Probe
	// Bare is an inttoptr that is based on no one pointer, whatever its operand is computed from.
	Bare
	// Based is a select that gives its first arm with the provenance of its second.
	Based
	// MaybeBare is a copy of a parameter whose pointers may also be bare.
	MaybeBare
	// Exposing is a ptrtoint that exposes its object, whatever its uses are. The target must expose that too.
	Exposing
	// Comparing is a ptrtoint whose result is only compared. The target must have a cast of that object too.
	Comparing
)

// String returns the stem for the name of a value that has the role.
func (r Role) String() string {
	return [...]string{"v", "set", "resumed", "escaped", "later", "anywhere", "holding", "concrete", "fact", "probe",
		"bare", "based", "maybebare", "exposing", "comparing"}[r]
}
