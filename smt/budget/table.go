package budget

// What one step of each kind counts for.
const (
	StepCost       Work = 200  // to look a term up or to rewrite it
	TermCost       Work = 3000 // to make a new one, with the simplifier's and the encoder's work around it
	EvaluationCost Work = 25   // to evaluate one operator on values
	ModelCost      Work = 150  // to do so in a model, which remembers the result
	SearchCost     Work = 500  // to look at an instruction or an expression while regions are paired and related
	DiagramCost    Work = 70   // to make a node of a decision diagram
)

// The allowances of the attempts inside one goal. Those of the goals themselves are in the schedules of proofs/goal.
var (
	// To decide a formula without quantifiers.
	AllCasesAtOnce     = Allowance{0.15, 500 * Millisecond} // cases share most of their terms, so if all are easy one query is cheapest
	FirstTurnOfCase    = Allowance{Share: 0.5}              // a hard case must not hide an easy counterexample in the next
	LinearAbstraction  = Allowance{0.25, 700 * Millisecond}
	ProductAbstraction = Allowance{0.3, 2 * Second}
	FloatAbstraction   = Allowance{Share: 0.5}

	// For Houdini. A candidate that is too hard to tell is dropped.
	AllCandidates      = Allowance{0.3, 1500 * Millisecond}
	OneCandidate       = Allowance{0.3, 400 * Millisecond}
	AllExactCandidates = Allowance{Share: 0.3}
	OneExactCandidate  = Allowance{Share: 0.1}
	RankingFunction    = Allowance{0.3, 400 * Millisecond}
	AbstractObligation = Allowance{0.3, 1500 * Millisecond}

	// Around a verdict.
	BoundReachable = Allowance{Share: 0.5}
	Lemma          = Allowance{Share: 0.5}
	ArgumentLemma  = Allowance{Share: 0.3}
	Shrinking      = Allowance{0.25, 300 * Millisecond}
	Blame          = Allowance{0.1, 300 * Millisecond}
	Vacuity        = Allowance{Share: 0.05}
)

// OneOf returns the allowance for the first of n claims that must all be decided. Most claims need little, so each may have more than its share.
func OneOf(n int) Allowance { return Allowance{Share: min(max(1.5/float64(n), 0.6), 1)} }

// OneOfGroups is the same for the independent groups of one claim's obligations.
func OneOfGroups(n int) Allowance { return Allowance{Share: min(2/float64(n)+0.4, 1)} }

// OneOfPointers is the same for the pointers of a function whose escape is asked about.
func OneOfPointers(n int) Allowance { return Allowance{Share: 3 / float64(min(n+2, 8))} }
