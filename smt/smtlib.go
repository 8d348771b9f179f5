package smt

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
)

// Script is a formula in SMT-LIB. Its symbols are numbered by position, so no
// user's text gets in, and formulas that differ only in their variables print alike.
type Script struct {
	// Text declares the symbols and asserts the formula.
	Text string
	// Leaves lists the variables and applications in the order of [Program.Leaves].
	// The constant named LeafName(i) equals Leaves[i].
	Leaves []*Term
	// Which theories the formula needs besides bit-vectors.
	HasFuncs, HasInts bool
	// HasProducts says that the formula needs a large multiplier.
	HasProducts bool
}

// LeafName returns the symbol for Script.Leaves[i].
func LeafName(i int) string { return fmt.Sprintf("v%d", i) }

type printer struct {
	script      Script
	decls, lets strings.Builder
	links       strings.Builder // equations between applications and their leaf symbols
	names       map[*Term]string
	funcs       map[*Func]string
	applied     map[*Func][]*Term // nil if functions are declared as such
	depth       int
}

// Print returns the script that asserts formula.
func Print(formula *Term) *Script {
	p := &printer{names: map[*Term]string{}, funcs: map[*Func]string{}}
	if fewApplications(formula) {
		p.applied = map[*Func][]*Term{}
	}
	Walk(p.define, formula)
	body := p.names[formula]
	if p.links.Len() > 0 {
		body = "(and " + body + p.links.String() + ")"
	}
	p.script.Text = p.decls.String() + "(assert\n" + p.lets.String() + body + strings.Repeat(")", p.depth) + ")\n"
	return &p.script
}

func (p *printer) define(t *Term) {
	p.script.HasInts = p.script.HasInts || t.sort == Int
	p.script.HasProducts = p.script.HasProducts || t.op == OpMul && !t.args[1].isSparse()
	switch t.op {
	case OpConst:
		p.names[t] = literal(t)
	case OpVar:
		p.names[t] = p.declareLeaf(t)
	case OpApply:
		if p.applied != nil {
			p.names[t] = p.congruent(t)
			break
		}
		p.names[t] = p.bind(p.call(p.function(t.fn), t.args))
		fmt.Fprintf(&p.links, " (= %s %s)", p.declareLeaf(t), p.names[t])
	default:
		p.names[t] = p.bind(p.expression(t))
	}
}

// isSparse reports whether t is a constant factor that takes only a few sums.
func (t *Term) isSparse() bool {
	if !t.IsConst() || t.sort == Int {
		return t.IsConst()
	}
	ones := 0
	for _, word := range t.value.Signed(t.Width()).Bits() {
		ones += bits.OnesCount(uint(word))
	}
	return ones <= 8
}

func (p *printer) bind(expression string) string {
	name := fmt.Sprintf("t%d", p.depth)
	p.depth++
	p.lets.WriteString("(let ((" + name + " " + expression + "))\n")
	return name
}

func (p *printer) declareLeaf(t *Term) string {
	name := LeafName(len(p.script.Leaves))
	p.script.Leaves = append(p.script.Leaves, t)
	fmt.Fprintf(&p.decls, "(declare-const %s %s)\n", name, t.sort)
	return name
}

func (p *printer) function(f *Func) string {
	if p.funcs[f] == "" {
		p.funcs[f], p.script.HasFuncs = fmt.Sprintf("f%d", len(p.funcs)), true
		params := lists.Map(f.params, Sort.String)
		fmt.Fprintf(&p.decls, "(declare-fun %s (%s) %s)\n", p.funcs[f], strings.Join(params, " "), f.result)
	}
	return p.funcs[f]
}

func (p *printer) call(head string, args []*Term) string {
	if len(args) == 0 {
		return head
	}
	for _, a := range args {
		head += " " + p.names[a]
	}
	return "(" + head + ")"
}

func (p *printer) expression(t *Term) string {
	x := t.args[0]
	head, w := ops[t.op].name, x.Width()
	switch {
	case t.op.IsFloat():
		return p.floatExpression(t)
	case t.op == OpExtract:
		head = fmt.Sprintf("(_ extract %d %d)", int(t.aux)+t.Width()-1, t.aux)
	case t.op == OpSExt:
		head = fmt.Sprintf("(_ sign_extend %d)", t.Width()-w)
	case t.op == OpUMulOverflows || t.op == OpSMulOverflows:
		return p.productOverflows(p.names[x], p.names[t.args[1]], w, t.op == OpSMulOverflows)
	case !x.sort.IsBV():
		head = ops[t.op].intName
	}
	return p.call(head, t.args)
}

// productOverflows spells an operator that older solvers lack. Either the
// operands' leading bits already say so, or a product one bit wider does.
func (p *printer) productOverflows(x, y string, w int, signed bool) string {
	bit := func(v string, i int) string { return fmt.Sprintf("((_ extract %d %[1]d) %s)", i, v) }
	extend, digits := "(_ zero_extend 1)", w
	if signed {
		extend, digits = "(_ sign_extend 1)", w-1
	}
	product := p.bind(fmt.Sprintf("(bvmul (%s %s) (%[1]s %[3]s))", extend, x, y))
	overflows := fmt.Sprintf("(= %s #b1)", bit(product, w))
	if signed {
		overflows = fmt.Sprintf("(distinct %s %s)", bit(product, w), bit(product, w-1))
		magnitude := func(v string) string { return p.bind(fmt.Sprintf("(bvxor %s (bvashr %[1]s (_ bv%d %d)))", v, w-1, w)) }
		x, y = magnitude(x), magnitude(y)
	}
	high := "false" // y has a bit at or above digits-i
	for i := 1; i < digits; i++ {
		high = p.bind(fmt.Sprintf("(or %s (= %s #b1))", high, bit(y, digits-i)))
		overflows = p.bind(fmt.Sprintf("(or %s (and %s (= %s #b1)))", overflows, high, bit(x, i)))
	}
	return overflows
}

func literal(t *Term) string {
	switch {
	case t.sort == Bool:
		return fmt.Sprint(t.IsTrue())
	case t.sort.IsBV():
		return fmt.Sprintf("(_ bv%s %d)", t.value, t.Width())
	}
	if digits, negative := strings.CutPrefix(t.value.String(), "-"); negative {
		return "(- " + digits + ")"
	}
	return t.value.String()
}
