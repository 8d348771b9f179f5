package goal

import "github.com/assay-tv/assay/semantics"

// This file is the one table of what is tried, in what order and with what budget. The budgets
// inside one formula are in smt/budget.

// Strategy is a way to decide a pair. Its value is what a proof shows.
type Strategy string

// The strategies for LLVM IR.
const (
	ByRegions       Strategy = "regions"
	WholeFunction   Strategy = "the whole function"
	Pinned          Strategy = "exact, with assumed addresses put in"
	Exact           Strategy = "exact"
	Sharing         Strategy = "sharing the values that are equal"
	Induction       Strategy = "induction"
	WithCandidates  Strategy = "induction with Houdini"
	OtherAlignments Strategy = "induction with Houdini, under another alignment"
	NoBackEdge      Strategy = "unrolling, without a back edge"
	Shallow         Strategy = "unrolling"
	Deep            Strategy = "unrolling deeply"
	Deepest         Strategy = "unrolling very deeply"
	ConcreteRuns    Strategy = "long runs on constants"
	LargerScales    Strategy = "exact, at a larger vscale"
	SearchAtScales  Strategy = "search at a larger vscale"
	Relocated       Strategy = "exact, with borrowed slots moved"
	Placed          Strategy = "exact, with the source choosing addresses"
	WithoutUndef    Strategy = "search without undef inputs"
	QuickWitness    Strategy = "search of two iterations"
	OnePick         Strategy = "one pick from each undef is enough"
	EveryPick       Strategy = "every pick from each undef"
	WithAttributes  Strategy = "with the new attributes in the formula"
	AsItStands      Strategy = "as it stands"
	FollowCallees   Strategy = "with the callees' bodies"
)

// The strategies for Machine IR.
const (
	InStep         Strategy = "in step"
	InStepDetailed Strategy = "in step, with products and differing PHIs"
	InStepGuessing Strategy = "in step, guessing the source's choices"
	InStepWidening Strategy = "in step, widening the regions that fail"
	Apart          Strategy = "apart"
	Narrow         Strategy = "search at the least VLEN"
	Wide           Strategy = "search at any VLEN"
	LongVectors    Strategy = "search with long vectors"
	Refusal        Strategy = "refusal"
)

// The strategies for SIL.
const (
	WalkInduction Strategy = "walk with induction"
	PathSearch    Strategy = "search of paths"
	LatePaths     Strategy = "search of late iterations"
)

// AlwaysUndefined is the strategy that shows a source to be undefined on every input.
const AlwaysUndefined Strategy = "always undefined"

// A Schedule lists strategies in the order in which they are tried.
type Schedule []Row

// Row gives a strategy its place in a schedule.
type Row struct {
	Strategy Strategy
	// Shares are for the goals of the strategy in turn, and the last for all the rest. With none, each may use all that is left.
	Shares []float64
	If     Condition
}

func try(s Strategy, shares ...float64) Row { return Row{Strategy: s, Shares: shares} }

func (r Row) when(c Condition) Row {
	r.If = c
	return r
}

// Rows that several schedules have.
var (
	// Each alignment of the loops is tried without candidate invariants first, which costs no solver.
	plainInduction = try(Induction, 0.15, 0.075, 0.05)
	// A run that ran out of time may still show a counterexample before the first back edge.
	noBackEdge = try(NoBackEdge, 0.5).when(IfCause(semantics.OutOfTime))
	deep       = try(Deep, 0.2).when(UnlessUnknown())
	// These encodings are dearer, and each lifts one approximation.
	relocated = try(Relocated, 0.85).when(IfCause(semantics.UnpairedObjects))
	placed    = try(Placed, 0.85).when(IfCause(semantics.Placement))
	// Where undef made an encoding too hard, a plainer counterexample may still be in reach.
	withoutUndef = try(WithoutUndef, 0.5).when(IfUnknown())
)

// The schedules for a pair in LLVM IR.
var (
	// InModule first takes callees by their attributes, which is enough for most steps. A proof of new attributes
	// by a formula trusts less than one that finds each instruction to keep them, so it gets a short try.
	InModule = Schedule{try(WithAttributes, 0.1), try(AsItStands), try(FollowCallees).when(IfCause(semantics.CalleeBody))}
	// Bodies is for two bodies. Most passes leave most of a function alone, and then its regions are by far the cheapest.
	Bodies = Schedule{try(ByRegions, 0.6), try(WholeFunction)}
	// LoopFree is for a pair without loops.
	LoopFree = Schedule{try(Pinned, 0.1), try(Sharing, 0.15), try(Exact, 0.85), relocated, placed, withoutUndef}
	// Scalable is for a pair with scalable vectors. A bound on vscale includes the smaller
	// values, so after one that stayed open the larger can only refute.
	Scalable = Schedule{
		try(Exact, 0.85), try(LargerScales, 0.425).when(UnlessUnknown()), try(SearchAtScales, 0.425).when(IfUnknown()),
		relocated, placed, withoutUndef,
	}
	// SmallLoops is for loops that are cheap to unroll, or for which a depth was asked. Most wrong ones fall at once.
	SmallLoops = Schedule{
		plainInduction, try(Sharing, 0.15), try(Shallow, 0.7), try(WithCandidates, 0.5), try(OtherAlignments, 0.25, 0.17),
		noBackEdge, try(ConcreteRuns, 0.8), deep, try(Deepest, 0.15).when(UnlessUnknown()), relocated, placed, withoutUndef,
	}
	// Loops is for those that use memory. The likeliest alignment goes before the unrolling, which costs more.
	Loops = Schedule{
		plainInduction, try(WithCandidates, 0.5), try(Shallow, 0.65), try(OtherAlignments, 0.25, 0.17),
		noBackEdge, deep, relocated, placed, withoutUndef,
	}
	// LargeLoops is for functions whose unrolling seldom ends in time.
	LargeLoops = Schedule{
		plainInduction, try(WithCandidates, 0.5), try(OtherAlignments, 0.25, 0.17),
		try(NoBackEdge, 0.6), try(Shallow, 0.2).when(UnlessUnknown()), relocated, placed, withoutUndef,
	}
	// Region is for one region or lemma of a larger pair. Nothing is gained by refuting it.
	Region = Schedule{plainInduction, try(Sharing, 0.3), try(Exact), try(WithCandidates, 0.6), try(OtherAlignments, 0.5)}
	// UnrolledRegion is for one whose loops only the source has. Mostly the pass has unrolled them in full.
	UnrolledRegion = Schedule{try(Shallow, 0.5), plainInduction, try(WithCandidates, 0.6), try(OtherAlignments, 0.5)}
	// RegionWithUndef is for one that starts from sets of values, and is known to be right if it starts from single ones.
	RegionWithUndef = Schedule{try(OnePick, 0.3), try(EveryPick)}
	// Captures is for the claim that a pointer does not escape. Most witnesses need neither undef nor a third iteration.
	Captures = Schedule{try(QuickWitness, 0.5), try(Exact), try(Shallow, 0.5), try(Deep)}
)

// OptionalLemma is the share for a lemma that a proof by regions may well do without.
const OptionalLemma = 0.02

// The schedules for a pair in Machine IR. Only running in step proves a loop or a call, and only running apart refutes.
var (
	// Machine is for what the two functions do.
	Machine = Schedule{
		try(InStep, 0.4), try(InStepDetailed, 0.4), try(InStepGuessing, 0.4), try(InStepWidening, 0.3),
		try(Apart, 0.6), try(LongVectors, 0.3), try(Refusal),
	}
	// MachineApart is for one search. A counterexample that is too wide for qemu waits for one at the least VLEN.
	MachineApart = Schedule{try(Apart), try(Narrow, 0.3), try(Wide)}
	// MachineFlags is for the claim that the target's flags make no more poison than the source's.
	MachineFlags = Schedule{try(InStep, 0.4), try(InStepDetailed, 0.4), try(InStepWidening, 0.3), try(Apart, 0.6), try(Refusal)}
)

// Ownership is the schedule for a pair in SIL. Its searches go from a few paths on simple heaps to all paths on any.
var Ownership = Schedule{try(WalkInduction, 0.5), try(PathSearch), try(LatePaths)}

// OwnershipSearch is for one of those searches.
var OwnershipSearch = Schedule{try(PathSearch, 0.5, 0.3, 0.3, 0.4, 0.4, 0.8)}

// Offers holds the goals that a language has for each strategy. A strategy that does not apply has none.
type Offers map[Strategy][]Goal

// Add offers goals under a strategy.
func (o Offers) Add(s Strategy, goals ...Goal) { o[s] = append(o[s], goals...) }

// Arrange puts the goals that are offered in the order of the schedule.
func (s Schedule) Arrange(offers Offers) Any {
	var attempts Any
	for _, row := range s {
		for i, g := range offers[row.Strategy] {
			attempt := Attempt{Goal: g, If: row.If}
			if len(row.Shares) > 0 {
				attempt.Share = row.Shares[min(i, len(row.Shares)-1)]
			}
			attempts = append(attempts, attempt)
		}
	}
	// With nothing to follow it, an attempt need leave nothing over.
	if len(attempts) == 1 {
		attempts[0].Share = 0
	}
	return attempts
}

// Encode offers a formula under a strategy.
func (o Offers) Encode(s Strategy, encode Encoder) { o.Add(s, Formula{s, encode}) }
