package smt

// RuleNames lists every way in which a Builder simplifies.
func RuleNames() []string {
	names := []string{"all-bits-known", "same-polynomial", "same-truth-table"}
	for _, r := range allRules() {
		names = append(names, r.name)
	}
	return names
}

// OnRule has b report each simplification.
func (b *Builder) OnRule(f func(name string)) { b.onRule = f }

// FillUp makes b count as one term short of its limit.
func (b *Builder) FillUp() { b.terms = maxTerms - 1 }

// StopRewriting makes b a plain Builder from here on.
func (b *Builder) StopRewriting() { b.plain = true }
