package proofs

import (
	"slices"

	"github.com/assay-tv/assay/smt"
)

// Proof is the part of a tree of goals that a verdict rests on.
type Proof struct {
	// Rule is "formula" for a leaf that was solved, "trusted" for reasoning in Go, "lemma" or "all".
	Rule string
	// Strategy is how a formula was built, and Step the dearest step that it needed.
	Strategy, Step string
	// Trust names the reasoning that is trusted, and Claim says what a lemma is.
	Trust, Claim string
	Parts        []*Proof
	// Formulas are those of a leaf, under [Prover.KeepFormulas].
	Formulas []Formula `json:"-"`
}

// Formula is one that a proof needs to have no model.
type Formula struct {
	Name string
	Term *smt.Term
}

// Walk visits each node of the proof, which may be nil.
func (p *Proof) Walk(visit func(*Proof)) {
	if p == nil {
		return
	}
	visit(p)
	for _, part := range p.Parts {
		part.Walk(visit)
	}
}

// Trusts returns the names of what the proof trusts besides formulas, in order.
func (p *Proof) Trusts() []string {
	names := []string{}
	p.Walk(func(node *Proof) {
		if node.Trust != "" {
			names = append(names, node.Trust)
		}
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// restOn makes a proof or a bounded result rest on those of its parts, under a new node.
func (r *Result) restOn(node *Proof, parts []Result) {
	if r.Verdict != Proved && r.Verdict != Bounded {
		return
	}
	r.Proof, r.Invariants = node, nil
	for _, part := range parts {
		node.Parts = append(node.Parts, part.Proof)
		r.Step, r.Invariants = max(r.Step, part.Step), append(r.Invariants, part.Invariants...)
	}
}
