package report

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/assay-tv/assay/proofs"
)

// Proof is a node of the tree that a proof rests on, as a [proofs.Proof] is.
type Proof struct {
	Rule     string `json:"rule"`
	Strategy string `json:"strategy,omitempty"`
	Step     string `json:"step,omitempty"`
	Trust    string `json:"trust,omitempty"`
	Claim    string `json:"claim,omitempty"`
	// Repeats counts the siblings that are just like this node, and are left out.
	Repeats int     `json:"repeats,omitempty"`
	Parts   []Proof `json:"parts,omitempty"`
}

func fromProof(p *proofs.Proof) *Proof {
	out := &Proof{Rule: p.Rule, Strategy: p.Strategy, Step: p.Step, Trust: p.Trust, Claim: p.Claim}
	for _, part := range p.Parts {
		next := *fromProof(part)
		at := slices.IndexFunc(out.Parts, func(old Proof) bool {
			old.Repeats = 0
			return reflect.DeepEqual(old, next)
		})
		if at >= 0 {
			out.Parts[at].Repeats++
		} else {
			out.Parts = append(out.Parts, next)
		}
	}
	return out
}

// lines returns the tree with a line for each node.
func (p Proof) lines() string {
	line := map[string]string{
		"all": "all of these", "lemma": "lemma: " + p.Claim, "trusted": "trusted: " + p.Trust, "formula": "formula: " + p.Strategy + ", by " + p.Step,
	}[p.Rule]
	if p.Repeats > 0 {
		line += fmt.Sprintf(" (%d times)", p.Repeats+1)
	}
	var parts strings.Builder
	for _, part := range p.Parts {
		parts.WriteString(part.lines())
	}
	return Printable(line) + "\n" + indented("  ", parts.String())
}
