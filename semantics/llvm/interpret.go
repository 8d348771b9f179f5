package llvm

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// maxRunSteps bounds the instructions that Run executes.
const maxRunSteps = 200_000

// Run evaluates f on arguments spelled as LLVM constants, with or without
// their types. Each open choice, such as a use of undef, is made as zero.
// Call it under smt.Guard.
func Run(b *smt.Builder, f *llvm.Function, args []string, o Options) (t semantics.Trace, err error) {
	defer recoverRefusal(&err)
	if len(args) != len(f.Params) {
		return t, fmt.Errorf("%s takes %d arguments, but %d were given", f.Ref(), len(f.Params), len(args))
	}
	v := variant{Options: o}
	least, _ := vscaleRange(f)
	v.vscale, v.SrcUnroll = int(least), deepUnroll
	p := newPair(b, f, f, v)
	p.freeSteps = maxRunSteps
	r := p.src
	for i, param := range f.Params {
		c, err := parseArgument(param.Typ, respellFloats(param.Typ, args[i]))
		if err != nil {
			return t, fmt.Errorf("argument %s: %q is no constant of type %s: %w", param.Ref(), args[i], param.Typ, err)
		}
		in := input{value: r.use(c)}
		in.undef = slices.Repeat([]*smt.Term{b.False()}, len(in.value))
		p.inputs = append(p.inputs, in)
	}
	r.enter(p.inputs)
	r.runBody()
	m := &smt.Model{}
	t = r.trace(m)
	for _, c := range r.interactions {
		// Undefined behaviour after the call would rest on a guess at its outcome.
		at := slices.IndexFunc(t.Steps, func(s semantics.Step) bool { return s.Pos == c.instr.Pos })
		if m.Holds(c.before.path.cond) && (!t.Undefined || 0 <= at && at < len(t.Steps)-1) {
			return t, &semantics.Unsupported{What: "running a " + c.what, Where: placeIn(f, c.instr.Pos)}
		}
	}
	for _, a := range p.approximations {
		// One run needs only one placement of the objects, and one of the behaviours that the source may have.
		if m.Holds(a.Used) && a.Cause != semantics.Placement && a.Cause != semantics.SourceLicence {
			return t, errors.New(a.Reason)
		}
	}
	if m.Holds(r.exceeded) && !t.Undefined {
		return t, fmt.Errorf("%s is still running after %d instructions", f.Ref(), len(t.Steps))
	}
	return t, nil
}

// parseArgument reads a constant by giving it to the IR parser as an initialiser.
func parseArgument(t *llvm.Type, text string) (llvm.Value, error) {
	text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), t.String()+" "))
	if n, ok := new(big.Int).SetString(text, 0); ok && t.IsInt() {
		if n.BitLen() > t.Bits || n.Sign() < 0 && new(big.Int).Not(n).BitLen() >= t.Bits {
			return nil, errors.New("it does not fit")
		}
		return llvm.IntConst(t, n), nil
	}
	if t.IsVector() && strings.HasPrefix(text, "<") && !strings.Contains(text, t.Elem.String()+" ") {
		text = "<" + t.Elem.String() + " " + strings.ReplaceAll(text[1:], ",", ", "+t.Elem.String()+" ")
	}
	m, err := llvm.Parse(&ir.Source{Text: "@argument = constant " + spell(t) + " " + text})
	var d *ir.Diagnostic
	if errors.As(err, &d) {
		return nil, errors.New(d.Msg)
	}
	if err != nil || len(m.Globals) != 1 || len(m.Funcs) != 0 || !m.Globals[0].Init.Type().Equal(t) {
		return nil, errors.Join(err, errors.New("expected one constant"))
	}
	return m.Globals[0].Init, nil
}

// spell writes a type without the names of structs, which only its module knows.
func spell(t *llvm.Type) string {
	switch t.Kind {
	case llvm.TypeArray:
		return fmt.Sprintf("[%d x %s]", t.Len, spell(t.Elem))
	case llvm.TypePointer:
		return llvm.PointerType(t.AddrSpace).String()
	case llvm.TypeStruct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = spell(f)
		}
		if t.Packed {
			return "<{" + strings.Join(fields, ", ") + "}>"
		}
		return "{" + strings.Join(fields, ", ") + "}"
	}
	return t.String()
}
