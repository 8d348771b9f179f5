package arc

import (
	"maps"

	"github.com/assay-tv/assay/ir/sil"
)

// role tells the two functions apart.
type role uint8

const (
	source role = iota
	target
)

// action is what one entry of a trace does to the heap.
type action uint8

const (
	// What one side does.
	doRetain  action = iota
	doRelease        // may run deinitializers
	doUse            // needs the leaf alive
	doLoad           // finds the leaf in a cell outside the frame, which owns it
	doMark           // the source is at a deinit barrier, and leaves are its lexical objects
	doBarrier        // the target is at the barrier that entry mark is; at a final one, it can still name leaves
	doStep           // an instruction runs; for people only

	// What both do.
	doAllocate
	doTake    // a count moves from the outside to the frame
	doGive    // and back
	doAlive   // the leaf is known to be alive
	doSpare   // and to have two counts
	doCall    // a callee changes the outside's counts at will
	doRaise   // a callee adds to them
	doUnique  // a uniqueness check of the leaf, whose answer is value
	doInspect // a callee may check the uniqueness of whatever it reaches; it has been handed leaves
	doSettle  // the leaf's count is observed
	doFree    // the leaf is deallocated
	doMayStop // a callee may never return, or a check may trap; what the source would do next excuses nothing before
	doBalance // the function ends
)

// site is an instruction in a function.
type site struct {
	f  *sil.Function
	in *sil.Instr
}

// entry is one action in the run of both functions along one path. Between two
// events, the source's entries come before the target's.
type entry struct {
	action  action
	role    role
	content *node       // doMark: what is in the cell that value, an address, points into
	barrier barrierKind // doMark
	mayLeak bool        // doMark, doInspect: the source is bound to trap, so the target need release nothing
	vague   bool        // doCall: the file may have lost the callee's attributes; doLoad: or the global's
	mark    int
	leaf    *node
	value   *node
	leaves  []*node
	lent    []*node // doInspect: the target holds a count of these only to stand in for a thunk
	site
}

// tally maps leaves to counts, none of them zero.
type tally map[*node]int

func (t tally) add(leaf *node, n int) {
	t[leaf] += n
	if t[leaf] == 0 {
		delete(t, leaf)
	}
}

// without returns a copy that lacks the leaves which fs shows to be null.
func (t tally) without(fs facts) tally {
	c := make(tally, len(t))
	maps.Copy(c, t)
	maps.DeleteFunc(c, func(leaf *node, _ int) bool { return fs.isNull(leaf) })
	return c
}

// ledger is what is known of the counts at one point.
type ledger struct {
	surplus tally // how many more the target holds than the source
	held    tally // how many the source's frame holds, at least
	debt    int   // how many counts, of any objects, held may overstate
	loose   bool  // surplus is only a lower bound
}

// The rules that a target can break.
const (
	failUseAfterFree  = "use after free: the target uses an object that it has let die"
	failOverRelease   = "over-release: the target releases an object more often than the source"
	failLeak          = "leak: the target keeps a count that the source gives up"
	failEarlyDeinit   = "early deinit: an object that the source keeps across a deinit barrier is dead in the target"
	failLateDeinit    = "late deinit: a ~Copyable value that the source has ended is still alive in the target"
	failHalfBuilt     = "uninitialized memory: the target destroys an object whose fields have not all been set"
	failUntagged      = "uninitialized memory: the target reads an enum whose tag is not set"
	failNowUnique     = "changed uniqueness: the target finds an object unique while another reference to it is still in use"
	failNowShared     = "changed uniqueness: the target finds an object shared that is unique in the source"
	failCount         = "changed count: the target deallocates or inspects an object while it holds another count than the source"
	failUninitialized = "uninitialized memory: the target reads or destroys a slot that holds no value"
	failCase          = "the target assumes a case of an enum that the source does not"
	failValue         = "the target passes on another value than the source"
)

// What a target may do that is not proved, and yet is not known to be wrong.
const (
	doubtLateDeinit  = "the target keeps an object alive or shared for longer than the source, which a weak reference, a deinit or a uniqueness check may tell"
	doubtEarlyDeinit = "the target frees an object that is not lexical before a deinit barrier, which since Swift 6.3 only mandatory-destroy-hoisting may do; " +
		"--lifetimes lexical accepts that, and --lifetimes all refutes it"
	doubtHoistedRelease = "the target frees an object before an access to a global or through a pointer, which its deinit may affect; without ownership nothing says whether the object is lexical"
	doubtLateExcuse     = "the target breaks a rule on a run on which the source goes wrong too, but only after a call that may not return or a check that may trap"
	doubtDanglingCell   = "the target frees an object that memory may still refer to, before a call that may read that memory"
	doubtExtraDeinit    = "the target runs a deinit that the source, which does not leave the function, never runs"
	doubtUniqueness     = "a callee that checks uniqueness may find an object unique in the target alone"
)
