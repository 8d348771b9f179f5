// Package siledit holds the editing steps that the SIL passes share.
package siledit

import (
	"slices"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
)

// Each gives change a copy of every function with a body, and returns a module
// with the copies that it changed. A note from change says why a function was
// left alone, and discards the copy.
func Each(m *sil.Module, change func(f *sil.Function) (changed bool, note *ir.Diagnostic)) (*sil.Module, []*ir.Diagnostic) {
	out := m.Clone()
	var notes []*ir.Diagnostic
	for _, old := range m.Functions {
		if !old.HasBody() {
			continue
		}
		f := old.Clone()
		changed, note := false, Invalid(old)
		if note == nil {
			changed, note = change(f)
		}
		if note != nil {
			notes = append(notes, note)
		} else if changed {
			out.Put(f)
		}
	}
	return out, notes
}

// Invalid returns a note if f fails the verifier. No pass edits such a function.
func Invalid(f *sil.Function) *ir.Diagnostic {
	if found := f.Verify(sil.VerifyOptions{}); len(found.Errors) > 0 {
		return Skip(f, found.Errors[0].Pos, found.Errors[0].Msg)
	}
	return nil
}

// Skip returns the note that f was left alone.
func Skip(f *sil.Function, pos ir.Pos, why string) *ir.Diagnostic {
	if !pos.IsValid() {
		pos = f.Pos
	}
	return f.Source.Errorf(pos, "@%s is left alone: %s", f.Name, why)
}

// Try runs edit on a copy of f, and keeps the outcome if edit reports success
// and the verifier agrees. Values keep their numbers, but instructions are new.
func Try(f *sil.Function, edit func(f *sil.Function) bool) bool {
	c := f.Clone()
	if !edit(c) || Invalid(c) != nil {
		return false
	}
	*f = *c
	return true
}

// Editor collects edits to a function, so that analyses stay valid until Commit.
type Editor struct {
	F *sil.Function

	before, after map[*sil.Instr][]*sil.Instr
	removed       map[*sil.Instr]bool
	replaced      map[sil.Value]sil.Value
}

// Edit starts editing f.
func Edit(f *sil.Function) *Editor {
	return &Editor{
		F: f, before: map[*sil.Instr][]*sil.Instr{}, after: map[*sil.Instr][]*sil.Instr{},
		removed: map[*sil.Instr]bool{}, replaced: map[sil.Value]sil.Value{},
	}
}

// Before inserts instrs before at, after any inserted there earlier.
func (e *Editor) Before(at *sil.Instr, instrs ...*sil.Instr) {
	e.before[at] = append(e.before[at], instrs...)
}

// After inserts instrs after at, which is no terminator, and after any inserted there earlier.
func (e *Editor) After(at *sil.Instr, instrs ...*sil.Instr) {
	e.after[at] = append(e.after[at], instrs...)
}

// AtStart inserts instrs at the start of b.
func (e *Editor) AtStart(b *sil.Block, instrs ...*sil.Instr) {
	first := slices.IndexFunc(b.Instrs, func(in *sil.Instr) bool { return in.Op != sil.OpBorrowed })
	e.Before(b.Instrs[first], instrs...)
}

// Following inserts what build returns after at or, if that is a terminator, in each successor.
func (e *Editor) Following(at *sil.Instr, build func() *sil.Instr) {
	if at != at.Block.Terminator() {
		e.After(at, build())
		return
	}
	for _, t := range at.Targets {
		e.AtStart(t.Block, build())
	}
}

// AtDefinition inserts instrs just after v is defined.
func (e *Editor) AtDefinition(v sil.Value, instrs ...*sil.Instr) {
	if def := e.F.Def(v); def != nil {
		e.After(def, instrs...)
	} else {
		e.AtStart(e.F.Values[v].Block, instrs...)
	}
}

// Remove deletes instrs. What was inserted next to them stays.
func (e *Editor) Remove(instrs ...*sil.Instr) {
	for _, in := range instrs {
		e.removed[in] = true
	}
}

// Swap puts instrs, which may be none, in the place of old.
func (e *Editor) Swap(old *sil.Instr, instrs ...*sil.Instr) {
	e.Before(old, instrs...)
	e.Remove(old)
}

// Replace makes every use of old a use of v.
func (e *Editor) Replace(old, v sil.Value) {
	if e.F.TypeOf(v).Object().Kind == sil.UnknownType {
		e.F.Values[v].Type = e.F.TypeOf(old)
	}
	v = e.resolve(v)
	if v != old {
		e.replaced[old] = v
	}
}

// Bypass deletes an instruction whose result, if it has one, is its first operand.
func (e *Editor) Bypass(in *sil.Instr) {
	if len(in.Results) == 1 {
		e.Replace(in.Results[0], in.Args[0])
	}
	e.Remove(in)
}

func (e *Editor) resolve(v sil.Value) sil.Value {
	for next, ok := e.replaced[v]; ok; next, ok = e.replaced[v] {
		v = next
	}
	return v
}

// Commit applies the edits and reports whether there were any. The editor can be used again.
func (e *Editor) Commit() bool {
	changed := len(e.before)+len(e.after)+len(e.removed)+len(e.replaced) > 0
	for _, b := range e.F.Blocks {
		instrs := make([]*sil.Instr, 0, len(b.Instrs))
		for _, in := range b.Instrs {
			instrs = append(instrs, e.before[in]...)
			if !e.removed[in] {
				instrs = append(instrs, in)
			}
			instrs = append(instrs, e.after[in]...)
		}
		for _, in := range instrs {
			for i, v := range in.Args {
				in.Args[i] = e.resolve(v)
			}
		}
		b.Instrs = instrs
	}
	e.F.Reindex()
	*e = *Edit(e.F)
	return changed
}
