// Package rule describes the rewrite rules of the Machine IR transforms, so
// that each can be listed, applied alone, and proved on instances of its pattern.
package rule

import (
	"iter"

	"github.com/assay-tv/assay/ir/mir"
)

// Rule is one rewrite.
type Rule struct {
	Name, Summary string
	// Conditions are what must hold, beyond the pattern, for the rewrite to be right.
	Conditions []Condition
	// Apply rewrites m in place wherever it can, and returns how often it did.
	// It ignores the condition named by without, if that is not empty.
	Apply     func(m *mir.Module, without string) int
	Instances Instances
}

// Condition is a side condition of a Rule.
type Condition struct{ Name, Summary string }

// Instances yields functions that match a rule's pattern, for every instruction
// form that can and that is wanted. Some of them break a condition.
type Instances func(wanted func(form string) bool) iter.Seq[Instance]

// Instance is a .mir file with a single function.
type Instance struct {
	Form string // the instruction form that it exercises, such as "VADD_VX"
	Text string
}
