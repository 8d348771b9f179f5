package llvm

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/smt"
)

// maxRunSteps bounds the instructions that Interpret executes.
const maxRunSteps = 200_000

// maxRunUnroll bounds the iterations whose test rests on a choice or on a callee.
const maxRunUnroll = 6

// Interpret evaluates f on arguments spelled as LLVM constants, with or without
// their types. Each open choice, such as a use of undef, is made as zero.
// Call it under smt.Guard.
func Interpret(b *smt.Builder, f *llvm.Function, args []string, s Settings) (t semantics.Trace, err error) {
	defer RecoverRefusal(&err)
	if len(args) != len(f.Params) {
		return t, fmt.Errorf("%s takes %d arguments, but %d were given", f.Ref(), len(f.Params), len(args))
	}
	least, _ := VScaleRange(f)
	s.VScale = int(least)
	r := NewContext(b, s, f).Runs[0]
	r.Policy = Policy{Unroll: maxRunUnroll, FreeSteps: maxRunSteps, NotesLicences: true, Folds: true, TrustsCallees: true}
	r.LayOutMemory(ShapeOf)
	for i, param := range f.Params {
		c, err := parseArgument(param.Typ, respellFloats(param.Typ, args[i]))
		if err != nil {
			return t, fmt.Errorf("argument %s: %q is no constant of type %s: %w", param.Ref(), args[i], param.Typ, err)
		}
		in := Input{param: param, Value: r.Use(c)}
		in.Undef = slices.Repeat([]*smt.Term{b.False()}, len(in.Value))
		r.Inputs = append(r.Inputs, in)
	}
	r.RunFunction()
	m := &smt.Model{}
	t = r.Trace(m)
	for _, c := range r.Interactions {
		// Undefined behaviour after the call would rest on a guess at its outcome.
		at := slices.IndexFunc(t.Steps, func(s semantics.Step) bool { return s.Pos == c.Instr.Pos })
		if m.Holds(c.Before.Path.Cond) && (!t.Undefined || 0 <= at && at < len(t.Steps)-1) {
			return t, &semantics.Unsupported{What: "running a " + c.What, Where: PlaceIn(f, c.Instr.Pos)}
		}
	}
	for _, a := range r.Approximations {
		// One run needs only one placement of the objects, and one of the behaviours that the function may have.
		if m.Holds(a.Used) && a.Cause != semantics.Placement && a.Cause != semantics.SourceLicence {
			return t, errors.New(a.Reason)
		}
	}
	if len(r.labels) > 0 {
		return t, errors.New("the address of a label has no value in a single run")
	}
	if m.Holds(r.Exceeded) && !t.Undefined {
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
		fields := lists.Map(t.Fields, spell)
		if t.Packed {
			return "<{" + strings.Join(fields, ", ") + "}>"
		}
		return "{" + strings.Join(fields, ", ") + "}"
	}
	return t.String()
}
