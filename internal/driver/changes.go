package driver

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/symbols"
	"github.com/assay-tv/assay/semantics"
)

// The plugin writes only the definitions that a pass changed. A table keeps the module up to date from them. Each step
// is first checked in a fragment of the module, whose size follows that of the change, and in the whole module if that settles nothing.

// addChanges takes a dump of the plugin that holds only what changed.
func (s *llvmSteps) addChanges(d dump) {
	if s.current == nil {
		s.refuseOnce(d, "the log has changes to a module that it has not shown")
		return
	}
	if s.table == nil {
		s.table = symbols.NewTable(s.current.text)
	}
	change := s.table.Apply(d.text)
	spellings, areKnown := change.Symbols()
	isWanted := !areKnown
	for _, spelling := range spellings {
		name := unquote(strings.TrimPrefix(spelling, "@"))
		s.contents.Functions[name], isWanted = true, isWanted || s.wants(d.pass, name)
	}
	if !isWanted {
		return
	}
	d.text = "" // the steps outlive it
	whole := func(v symbols.Version) func() *outline {
		return sync.OnceValue(func() *outline { return newOutline(s.snapshot(d, v.String())) })
	}
	sides := comparison{wholeBefore: whole(change.Before), wholeAfter: whole(change.After)}
	if before, after, ok := change.Fragment(d.subject == "cycle"); !ok {
		sides = sides.whole()
	} else {
		// One pass after another changes the same function, so the last fragment has often been parsed already.
		if sides.before = s.fragment; s.fragment == nil || s.fragment.text != before {
			sides.before = newOutline(s.snapshot(d, before))
		}
		sides.after = newOutline(s.snapshot(d, after))
		s.fragment = sides.after
	}
	s.compare(d, sides)
}

// catchUp brings the current outline up to date with the changes since it was made.
func (s *llvmSteps) catchUp() {
	if s.table != nil {
		s.current, s.table, s.fragment = newOutline(s.snapshot(s.last, s.table.Now().String())), nil, nil
	}
}

// Decide returns the verdict on a step, and the step as it was checked. A proof in a fragment holds in the module.
// A refutation or a doubt may be due to what the fragment leaves out, so then the step is checked again in the whole module.
// That would not help with a bound or a lack of time.
func (s Step) Decide(check func(assay.Pair) assay.Result) (Step, assay.Result) {
	result := check(s.Pair)
	isSpent := slices.Contains([]semantics.Cause{semantics.OutOfTime, semantics.TooLarge, semantics.Interrupted}, result.Cause)
	if s.inModule == nil || result.Verdict == assay.Proved || result.Verdict == assay.Bounded || result.Verdict == assay.Unknown && isSpent {
		return s, result
	}
	whole := s.inModule()
	if whole.Err != nil {
		result.Verdict, result.Counterexample = assay.Unknown, nil
		result.Reason = fmt.Sprint("the rest of the module cannot be read: ", whole.Err)
		return s, result
	}
	whole.Unit, whole.Function = s.Unit, s.Function
	again := check(whole.Pair)
	again.Time += result.Time
	return whole, again
}
