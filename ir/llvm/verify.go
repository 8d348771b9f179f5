package llvm

import (
	"cmp"
	"slices"

	"github.com/assay-tv/assay/ir"
)

// Verify returns the rules of well-formedness that f breaks, in the order of
// the text: those of linkage, types, dominance, control flow, phis, exception
// pads, attributes, calls, metadata and the signatures of common intrinsics. It
// also checks the headers of the functions that f calls. LLVM's own verifier
// rejects all that Verify does. Debug information is not checked.
func Verify(f *Function) []*ir.Diagnostic {
	v := verifier{f: f, found: slices.Clone(f.faults), checked: map[*Function]bool{}}
	v.header(f)
	if !f.IsDeclaration() && v.structure() {
		v.body()
	}
	slices.SortStableFunc(v.found, func(a, b *ir.Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Pos.Col, b.Pos.Col))
	})
	return v.found
}

type verifier struct {
	f       *Function
	graph   *ir.Graph
	defs    []Value            // by ID
	checked map[*Function]bool // whose headers have been checked
	found   []*ir.Diagnostic

	exception *Type // of the first landingpad or resume
}

func (v *verifier) errorf(pos ir.Pos, format string, args ...any) *ir.Diagnostic {
	d := v.f.Parent.Source.Errorf(pos, format, args...)
	if len(v.found) < maxDiagnostics {
		v.found = append(v.found, d)
	}
	return d
}

// structure checks what parsing guarantees but an edit may break, and reports whether it holds.
func (v *verifier) structure() bool {
	f := v.f
	for _, param := range f.Params {
		v.defs = append(v.defs, param)
	}
	for i, b := range f.Blocks {
		if len(b.Instrs) == 0 || !b.Terminator().Op.IsTerminator() {
			v.errorf(b.Pos, "block %s has no terminator", b.Ref())
			return false
		}
		for j, in := range b.Instrs {
			switch {
			case b.Index != i || b.Parent != f || in.Parent != b || in.ID != len(v.defs):
				v.errorf(in.Pos, "%s was edited and not renumbered", f.Ref())
			case in.Op.IsTerminator() && j < len(b.Instrs)-1:
				v.errorf(in.Pos, "%s stands in the middle of block %s", in.Op, b.Ref())
			case slices.ContainsFunc(in.Blocks, func(to *Block) bool { return to.Index >= len(f.Blocks) || f.Blocks[to.Index] != to }):
				v.errorf(in.Pos, "%s names a block that is not in %s", in.Op, f.Ref())
			default:
				v.defs = append(v.defs, in)
				continue
			}
			return false
		}
	}
	return true
}

func (v *verifier) body() {
	v.graph = v.f.Graph()
	// A line with a fault from parsing would only get the same error again in other words.
	faulty := map[int32]bool{}
	for _, d := range v.f.faults {
		faulty[d.Pos.Line] = true
	}
	for _, b := range v.f.Blocks {
		v.phis(b)
		v.edges(b.Terminator())
		for _, in := range b.Instrs {
			v.uses(in)
			if !faulty[in.Pos.Line] {
				v.instr(in)
			}
		}
	}
}

func (v *verifier) instr(in *Instr) {
	if problem := typeProblem(in, v.f.Parent.Layout); problem != "" {
		v.errorf(in.Pos, "%s", problem)
		return
	}
	switch {
	case in.Op == OpRet:
		got := in.Typ
		if len(in.Args) > 0 {
			got = in.Args[0].Type()
		}
		if !got.Equal(v.f.Sig.Elem) {
			v.errorf(in.Pos, "ret gives %s, but %s returns %s", got, v.f.Ref(), v.f.Sig.Elem)
		}
	case in.Call != nil:
		v.call(in)
	}
	v.exceptions(in)
	v.operands(in)
	for _, a := range in.Metadata {
		if problem := attachmentProblem(in, a); problem != "" {
			v.errorf(in.Pos, "!%s %s", a.Kind, problem)
		}
	}
}

func (v *verifier) phis(b *Block) {
	phis := b.Phis()
	for _, in := range b.Instrs[len(phis):] {
		if in.Op == OpPhi {
			v.errorf(in.Pos, "a phi must come before the other instructions of its block")
		}
	}
	for _, phi := range phis {
		v.phi(phi)
	}
}

// phi checks that a phi has one entry per edge, and one value per predecessor.
func (v *verifier) phi(phi *Instr) {
	preds := v.graph.Preds(phi.Parent.Index)
	edges := map[int]int{}
	for _, pred := range preds {
		edges[pred]++
	}
	values := map[*Block]Value{}
	for i, from := range phi.Blocks {
		left, isPred := edges[from.Index]
		switch earlier, arg := values[from], phi.Args[i]; {
		case !isPred:
			v.errorf(phi.Pos, "phi has a value for %s, which is not a predecessor of %s", from.Ref(), phi.Parent.Ref())
			return
		case left == 0:
			v.errorf(phi.Pos, "phi has more values for %s than there are edges from it", from.Ref())
			return
		case earlier != nil && earlier != arg && spelling(earlier) != spelling(arg):
			v.errorf(phi.Pos, "phi has different values for %s", from.Ref())
			return
		}
		edges[from.Index], values[from] = left-1, phi.Args[i]
	}
	if i := slices.IndexFunc(preds, func(pred int) bool { return edges[pred] > 0 }); i >= 0 {
		v.errorf(phi.Pos, "phi has no value for an edge from %s", v.f.Blocks[preds[i]].Ref())
	}
}

// spelling returns a text that is the same for the ways to write one vector constant.
func spelling(v Value) string {
	c, ok := v.(*Const)
	if !ok || !c.Typ.IsVector() || c.Kind == ConstExpr {
		return v.Ref()
	}
	return render(func(p *printer) {
		for i := range c.Typ.Len {
			p.value(c.Member(i))
			p.put(",")
		}
	})
}

// uses checks that each operand of in is defined on every path to it.
func (v *verifier) uses(in *Instr) {
	i := -1
	for operand := range in.Operands() {
		i++
		switch def := (*operand).(type) {
		case *Param:
			if def.ID >= len(v.defs) || v.defs[def.ID] != def {
				v.errorf(in.Pos, "%s is not a parameter of %s", def.Ref(), v.f.Ref())
			}
		case *Instr:
			if def.ID < 0 || def.ID >= len(v.defs) || v.defs[def.ID] != def {
				v.errorf(in.Pos, "%s is not an instruction of %s", def.Ref(), v.f.Ref())
			} else if !v.dominates(def, in, i) {
				d := v.errorf(in.Pos, "the definition of %s does not dominate this use", def.Ref())
				d.Notes = []ir.Note{{Pos: def.Pos, Msg: def.Ref() + " is defined here"}}
			}
		}
	}
}

// dominates reports whether def is available as operand i of user. A phi uses its operands at the end of its predecessors.
func (v *verifier) dominates(def, user *Instr, i int) bool {
	at := user.Parent
	if user.Op == OpPhi {
		at = user.Blocks[i]
	}
	switch {
	case !v.graph.Reachable(at.Index):
		return true
	case def.Op == OpInvoke:
		normal := def.Blocks[0]
		return user.Op == OpPhi && at == def.Parent && user.Parent == normal || v.edgeDominates(def.Parent, normal, at)
	case at == def.Parent:
		return user.Op == OpPhi || def.ID < user.ID
	}
	return v.graph.Dominates(def.Parent.Index, at.Index)
}

// edgeDominates reports whether every path to b takes the edge between two blocks.
func (v *verifier) edgeDominates(from, to, b *Block) bool {
	return v.graph.Dominates(to.Index, b.Index) && !slices.ContainsFunc(v.graph.Preds(to.Index), func(pred int) bool {
		return pred != from.Index && !v.graph.Dominates(to.Index, pred)
	})
}

// operands checks the values that only some instructions may use.
func (v *verifier) operands(in *Instr) {
	for operand := range in.Operands() {
		isCallee := in.Call != nil && operand == &in.Call.Callee
		switch value := (*operand).(type) {
		case *InlineAsm:
			if !isCallee {
				v.errorf(in.Pos, "inline assembly can only be called")
			}
		case *Function:
			// The bundle clang.arc.attachedcall names an intrinsic.
			if value.IsIntrinsic() && !isCallee && (in.Call == nil || slices.Contains(in.Args, *operand)) {
				v.errorf(in.Pos, "the address of the intrinsic %s cannot be taken", value.Ref())
			}
		case *Const, *Global:
			if problem := constantProblem(value); problem != "" {
				v.errorf(in.Pos, "%s", problem)
			}
		case *Param:
			if v.f.Attrs.Has(AttrNaked) {
				v.errorf(in.Pos, "a naked function cannot use its parameter %s", value.Ref())
			}
		}
		if isSwiftError(*operand) && !maySeeSwiftError(in, operand) {
			v.errorf(in.Pos, "the swifterror value %s can only be loaded from, stored to, or passed as swifterror", (*operand).Ref())
		}
	}
}

// constantProblem says what is wrong with the symbols and labels that a constant names, or returns "".
func constantProblem(v Value) string {
	switch v := v.(type) {
	case *Function:
		if v.IsIntrinsic() {
			return "the address of the intrinsic " + v.Ref() + " cannot be taken"
		}
	case *Global:
		if v.IsList() {
			return v.Ref() + " is only for LLVM to read"
		}
	case *Const:
		if v.Block != nil && v.Block.Index == 0 {
			return "the address of an entry block cannot be taken"
		}
		if v.Kind == ConstPtrAuth && (len(v.Args) < 2 || !isInt32Constant(v.Args[1]) || len(v.Args) > 2 && !v.Args[2].Type().Equal(IntType(64))) {
			return "ptrauth needs an i32 as its key, and an i64 as its discriminator"
		}
		parts := v.Args
		if v.Expr != nil {
			parts = v.Expr.Args
		}
		for _, part := range parts {
			if problem := constantProblem(part); problem != "" {
				return problem
			}
		}
	}
	return ""
}

func isSwiftError(v Value) bool {
	switch v := v.(type) {
	case *Param:
		return v.Attrs.Has(AttrSwiftError)
	case *Instr:
		return v.Op == OpAlloca && v.Flags.Has(SwiftError)
	}
	return false
}

func maySeeSwiftError(in *Instr, operand *Value) bool {
	for i := range in.Args {
		if operand == &in.Args[i] {
			return in.Op == OpLoad || in.Op == OpStore && i == 1 || in.Call != nil && in.passesAs(i, AttrSwiftError)
		}
	}
	return in.Call != nil
}
