package semantics

import (
	"fmt"
	"slices"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
)

// This file finds where the two runs of a counterexample part. Names and numbers
// of values are no guide, since a pass may change them all. So the search starts
// at the first difference that the outside can see, and follows the operands that
// differ backwards in both runs at once. It ends at the step that gets the same
// operands as its counterpart and still gives another result.

// Role says how a step can show a difference between two runs.
type Role uint8

// The roles.
const (
	Computes    Role = iota
	Interacts        // an event, such as a call, which both runs must perform in order
	Writes           // to memory that the caller can see
	WritesLocal      // to the function's own stack
	Branches         // by a condition
	Returns
)

// Lanes is a value, spelled so that equal values of the two runs are equal strings.
type Lanes []string

// AnyLane is a lane that allows any other in its place, as poison does.
const AnyLane = ""

func (l Lanes) allows(target Lanes) bool {
	return slices.EqualFunc(l, target, func(ours, theirs string) bool { return ours == AnyLane || ours == theirs })
}

// NoStep stands for the step that makes a constant or an argument.
const NoStep = -1

// Operand is a value that a step reads.
type Operand struct {
	Value Lanes
	From  int // the earlier step that made it, or NoStep
}

// FlowStep describes a Step without the names of values and blocks.
type FlowStep struct {
	Op       string // steps with the same Op have operands that correspond by position
	Role     Role
	Operands []Operand
	Result   Lanes
	// Copies is set if the step only passes its last operand on, as a phi does, or a store and the load after it.
	Copies bool
	// Address is where a step writes, if that is known.
	Address string
	// Edges describes the code behind each edge of a branch, and Taken is the index of the one that the run takes.
	Edges []string
	Taken int
}

// MarkParting sets Parts on the step of each trace at which the runs part. Each
// flow has an entry for each step of its trace. If the target has undefined
// behaviour at a step that the source does not have, only the target is marked.
func MarkParting(c *Counterexample, source, target []FlowStep) {
	if len(source) == 0 || len(target) == 0 {
		if len(target) > 0 {
			c.Target.Steps[len(target)-1].Parts = true
		}
		return
	}
	signatures := map[string]int{}
	src, tgt := newFlow(c.Source, source, signatures), newFlow(c.Target, target, signatures)
	src.other, tgt.other = tgt, src
	s, t := firstDifference(src, tgt, c.Target.Undefined)
	if sb, tb, found := partingBranches(src, tgt); found && (tb <= t || sb <= s) {
		s, t = sb, tb
	}
	if s != NoStep {
		s, t = cause(src, tgt, s, t)
		c.Source.Steps[s].Parts = true
	}
	c.Target.Steps[t].Parts = true
}

// flow is one run. Two steps are twins if they have one signature: they do the
// same to the same values, in the same iteration of their loops.
type flow struct {
	steps       []FlowStep
	signature   []int       // of each step
	bySignature map[int]int // the first step that has it
	other       *flow
}

func newFlow(trace Trace, steps []FlowStep, signatures map[string]int) *flow {
	f := &flow{steps: steps, bySignature: map[int]int{}}
	iteration := map[ir.Pos]int{}
	for i, s := range steps {
		pos, copied := trace.Steps[i].Pos, NoStep
		iteration[pos]++
		if from := s.copied(); from != NoStep {
			copied = f.signature[from]
		}
		key := fmt.Sprint(s.Op, " ", iteration[pos], copied, s.Result)
		for _, o := range s.Operands {
			key += fmt.Sprint(o.Value)
		}
		if _, known := signatures[key]; !known {
			signatures[key] = len(signatures)
		}
		f.signature = append(f.signature, signatures[key])
		if _, known := f.bySignature[signatures[key]]; !known {
			f.bySignature[signatures[key]] = i
		}
	}
	return f
}

// copied returns the step whose value s passes on, or NoStep.
func (s FlowStep) copied() int {
	if !s.Copies {
		return NoStep
	}
	return s.Operands[len(s.Operands)-1].From
}

// allows reports whether a step of the target does what s does.
func (s FlowStep) allows(target FlowStep) bool {
	return s.Op == target.Op && slices.EqualFunc(s.Operands, target.Operands, func(x, y Operand) bool { return x.Value.allows(y.Value) })
}

// lacksTwin reports whether i is a step, and the other run has none like it.
func (f *flow) lacksTwin(i int) bool {
	if i == NoStep {
		return false
	}
	_, found := f.other.bySignature[f.signature[i]]
	return !found
}

// withRole lists the steps that have a role.
func (f *flow) withRole(role Role) (found []int) {
	for i, s := range f.steps {
		if s.Role == role {
			found = append(found, i)
		}
	}
	return found
}

// firstWithoutTwin returns the first step that is wanted and lacks a twin, or NoStep.
func (f *flow) firstWithoutTwin(wanted func(FlowStep) bool) int {
	for i, s := range f.steps {
		if wanted(s) && f.lacksTwin(i) {
			return i
		}
	}
	return NoStep
}

// gap returns the step of the other run before which step i is missing.
func (f *flow) gap(i int) int {
	for _, signature := range slices.Backward(f.signature[:i]) {
		if twin, found := f.other.bySignature[signature]; found {
			return min(twin+1, len(f.other.steps)-1)
		}
	}
	return 0
}

// firstDifference returns the pair of steps at which the failure shows.
func firstDifference(src, tgt *flow, undefined bool) (s, t int) {
	lastS, lastT := len(src.steps)-1, len(tgt.steps)-1
	if undefined {
		return counterpartOfUndefined(src, tgt), lastT
	}
	if s, t, found := differingEvents(src, tgt); found {
		return s, t
	}
	if ours, theirs := src.steps[lastS], tgt.steps[lastT]; ours.Role == Returns && theirs.Role == Returns && !ours.allows(theirs) {
		return lastS, lastT
	}
	if s, t, found := differingWrites(src, tgt); found {
		return s, t
	}
	// No pair of steps shows the failure, so the best guess is a step that only one run has.
	for _, wanted := range []func(FlowStep) bool{
		func(s FlowStep) bool { return s.Role == Writes },
		func(s FlowStep) bool { return s.Role == WritesLocal },
		func(s FlowStep) bool { return s.copied() == NoStep },
	} {
		switch s, t := src.firstWithoutTwin(wanted), tgt.firstWithoutTwin(wanted); {
		case s != NoStep && t != NoStep:
			return s, t
		case s != NoStep:
			return s, src.gap(s)
		case t != NoStep:
			return tgt.gap(t), t
		}
	}
	return lastS, lastT
}

// counterpartOfUndefined returns the step of the source that stands for the
// target's last, if it has other operands. Otherwise the last step itself is at fault.
func counterpartOfUndefined(src, tgt *flow) int {
	last := tgt.steps[len(tgt.steps)-1]
	earlier := lists.Count(tgt.steps[:len(tgt.steps)-1], func(s FlowStep) bool { return s.Op == last.Op })
	for i, s := range src.steps {
		if s.Op != last.Op {
			continue
		}
		if earlier == 0 && !s.allows(last) {
			return i
		}
		earlier--
	}
	return NoStep
}

// differingEvents returns the first events that differ, or an event and the gap that it leaves in the other run.
func differingEvents(src, tgt *flow) (s, t int, found bool) {
	ours, theirs := src.withRole(Interacts), tgt.withRole(Interacts)
	for len(ours) > 0 && len(theirs) > 0 && src.steps[ours[0]].allows(tgt.steps[theirs[0]]) {
		ours, theirs = ours[1:], theirs[1:]
	}
	switch {
	case len(ours) > len(theirs) && (len(theirs) == 0 || !tgt.lacksTwin(theirs[0])):
		return ours[0], src.gap(ours[0]), true
	case len(theirs) > len(ours) && (len(ours) == 0 || !src.lacksTwin(ours[0])):
		return tgt.gap(theirs[0]), theirs[0], true
	case len(ours) > 0:
		return ours[0], theirs[0], true
	}
	return NoStep, NoStep, false
}

// differingWrites returns the last writes of the two runs to one address, if they leave different values there.
func differingWrites(src, tgt *flow) (s, t int, found bool) {
	lastWrites := func(f *flow) map[string]int {
		last := map[string]int{}
		for _, i := range f.withRole(Writes) {
			last[f.steps[i].Address] = i
		}
		return last
	}
	ours, theirs := lastWrites(src), lastWrites(tgt)
	for _, t := range tgt.withRole(Writes) {
		address := tgt.steps[t].Address
		if s, ok := ours[address]; ok && address != "" && theirs[address] == t && src.steps[s].Op == tgt.steps[t].Op && !src.steps[s].allows(tgt.steps[t]) {
			return s, t, true
		}
	}
	return NoStep, NoStep, false
}

// partingBranches returns the first branches at which the runs go different ways.
// The code behind the edges tells, since a pass may swap the edges of a branch.
func partingBranches(src, tgt *flow) (s, t int, found bool) {
	ours, theirs := src.withRole(Branches), tgt.withRole(Branches)
	for k := range min(len(ours), len(theirs)) {
		x, y := src.steps[ours[k]], tgt.steps[theirs[k]]
		ourWay, theirWay := x.Edges[x.Taken], y.Edges[y.Taken]
		crossed := ourWay != theirWay && (slices.Contains(x.Edges, theirWay) || slices.Contains(y.Edges, ourWay))
		if crossed || x.Taken != y.Taken && slices.Equal(x.Edges, y.Edges) {
			return ours[k], theirs[k], true
		}
	}
	return NoStep, NoStep, false
}

// cause follows a difference between two steps back to the steps that make it.
// It never enters a step that has a twin: that one is right, and its user is wrong to pick it.
func cause(src, tgt *flow, s, t int) (int, int) {
	for {
		ours, theirs := src.steps[s], tgt.steps[t]
		fromS, fromT := NoStep, NoStep
		switch {
		case ours.Op == theirs.Op && len(ours.Operands) == len(theirs.Operands):
			fromS, fromT = differingOperands(src, tgt, ours, theirs)
		case tgt.lacksTwin(theirs.copied()):
			fromT = theirs.copied()
		case src.lacksTwin(ours.copied()):
			fromS = ours.copied()
		default:
			// One operation was rewritten as another. That is the cause, unless each also reads a value that the other lacks.
			fromS, fromT = src.unshared(ours, theirs), tgt.unshared(theirs, ours)
			if fromS == NoStep || fromT == NoStep {
				return s, t
			}
		}
		if fromS == NoStep && fromT == NoStep {
			return s, t
		}
		if fromS != NoStep {
			s = fromS
		}
		if fromT != NoStep {
			t = fromT
		}
	}
}

// differingOperands returns the steps without a twin that make an operand in which two like steps differ.
func differingOperands(src, tgt *flow, ours, theirs FlowStep) (s, t int) {
	var xs, ys []Operand
	for i, y := range theirs.Operands {
		if x := ours.Operands[i]; !x.Value.allows(y.Value) {
			xs, ys = append(xs, x), append(ys, y)
		}
	}
	if len(xs) == 2 && (xs[0].Value.allows(ys[1].Value) || xs[1].Value.allows(ys[0].Value)) {
		slices.Reverse(xs) // the operands were commuted
	}
	s = NoStep
	for i, y := range ys {
		if xs[i].Value.allows(y.Value) {
			continue
		}
		from := NoStep
		if src.lacksTwin(xs[i].From) {
			from = xs[i].From
		}
		if tgt.lacksTwin(y.From) {
			return from, y.From
		}
		if s == NoStep {
			s = from
		}
	}
	return s, NoStep
}

// unshared returns a step without a twin that makes an operand of step which its counterpart does not read, or NoStep.
func (f *flow) unshared(step, counterpart FlowStep) int {
	for _, o := range step.Operands {
		same := func(other Operand) bool { return slices.Equal(other.Value, o.Value) }
		if f.lacksTwin(o.From) && !slices.ContainsFunc(counterpart.Operands, same) {
			return o.From
		}
	}
	return NoStep
}
