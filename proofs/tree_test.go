package proofs

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/proofs/goal"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
	"github.com/assay-tv/assay/smt/budget"
)

func TestEachKindOfGoal(t *testing.T) {
	right := formula(func(b *smt.Builder) *semantics.Problem { return claim(b.True()) })
	wrong := formula(func(b *smt.Builder) *semantics.Problem { return claim(b.Var("p", smt.Bool)) })
	within := func(reason string, covered bool) goal.Goal {
		return formula(func(b *smt.Builder) *semantics.Problem {
			p := claim(b.True())
			p.Bound = &semantics.Bound{Exceeded: b.True(), Covered: b.Bool(covered), Reason: reason, Hint: "unroll"}
			return p
		})
	}
	endless := formula(func(b *smt.Builder) *semantics.Problem {
		for {
			b.Spend(budget.Second)
		}
	})
	open := goal.Open{Reason: semantics.Reason{Cause: semantics.CalleeBody, Text: "open"}}
	argue := func(lemma goal.Goal) goal.Goal {
		return goal.Argument{Trust: goal.ARCWalk, Argue: func(_ *smt.Builder, holds func(goal.Goal) bool) ([]Invariant, error) {
			if !holds(lemma) {
				return nil, errors.New("no lemma")
			}
			return nil, nil
		}}
	}
	given := func(lemma, g goal.Goal) goal.Goal {
		return goal.Given{Lemmas: []goal.Lemma{{Claim: "so", Goal: lemma}}, Goal: g}
	}
	doubt := semantics.Reason{Text: "doubt"}
	for name, c := range map[string]struct {
		goal   goal.Goal
		want   Verdict
		reason string
		trusts []string
	}{
		"nothing applies":                  {nil, Unknown, "no encoding", nil},
		"no attempt applies":               {goal.Any{}, Unknown, "no encoding", nil},
		"a claim that does not apply":      {goal.All{right, nil}, Unknown, "", nil},
		"no claims":                        {goal.All{}, Unknown, "internal error", nil},
		"no claims beside one that holds":  {goal.All{right, goal.All(nil)}, Unknown, "internal error", nil},
		"all proved":                       {goal.All{right, goal.Trusted{Trust: goal.Identical}}, Proved, "", []string{"identical"}},
		"one open":                         {goal.All{open, right}, Unknown, "open", nil},
		"open beats bounded":               {goal.All{within("far", true), open, right}, Unknown, "open", nil},
		"refuted beats open":               {goal.All{open, wrong}, Refuted, "", nil},
		"a failed attempt trusts nothing":  {goal.Any{{Goal: argue(wrong)}, {Goal: right}}, Proved, "", nil},
		"an argument":                      {goal.Trusting{Trust: goal.Rewriting, Goal: argue(right)}, Proved, "", []string{"arc-walk", "callee-rewriting"}},
		"the cause asks for an attempt":    {goal.Any{{Goal: open}, {Goal: right, If: goal.IfCause(semantics.CalleeBody)}}, Proved, "", nil},
		"another cause does not":           {goal.Any{{Goal: open}, {Goal: right, If: goal.IfCause(semantics.Placement)}}, Unknown, "open", nil},
		"a false lemma refutes nothing":    {given(wrong, right), Unknown, "could not show that so", nil},
		"a lemma's trust counts":           {given(argue(right), right), Proved, "", []string{"arc-walk"}},
		"a bounded lemma":                  {given(within("far", true), right), Bounded, "far", nil},
		"a counterexample under a bound":   {given(within("far", true), wrong), Unknown, "rests on a bound", nil},
		"doubt reaches every leaf":         {goal.Approximate{Reason: doubt, Goal: goal.All{right, goal.Lazy(func() goal.Goal { return given(right, wrong) })}}, Unknown, "doubt", nil},
		"doubt leaves a proof":             {goal.Approximate{Reason: doubt, Goal: right}, Proved, "", nil},
		"no run ends":                      {within("far", false), Unknown, "no run ends", nil},
		"a run ends in a deeper search":    {goal.Any{{Goal: within("near", false)}, {Goal: within("far", true), If: goal.UnlessUnknown()}}, Bounded, "far", nil},
		"a deeper search gives up":         {goal.Any{{Goal: within("near", true)}, {Goal: endless, Share: 0.5}}, Bounded, "near; a deeper search gave up", nil},
		"no bound after a search gives up": {goal.Any{{Goal: endless, Share: 0.5}, {Goal: within("near", true)}}, Unknown, "out of time", nil},
	} {
		r := (&Prover{}).Prove(t.Context(), c.goal)
		if r.Verdict != c.want || !strings.Contains(r.Reason, c.reason) || r.Verdict == Proved && !slices.Equal(r.Proof.Trusts(), c.trusts) {
			t.Errorf("%s: got %v (%s), trusting %v", name, r.Verdict, r.Reason, r.Proof.Trusts())
		}
	}
}
