package llvm

import (
	"strings"
	"testing"
)

func TestEditsLeaveTheOriginalAloneAndCanBeUndone(t *testing.T) {
	original := mustParse(t, readFile(t, "testdata/everything.ll"))
	before, m := original.String(), original.Clone()
	for _, f := range m.Funcs {
		dead := func(in *Instr) bool { return in.Op == OpAdd }
		for in := range f.Instrs() {
			if dead(in) {
				f.ReplaceUses(in, in.Args[0])
			}
		}
		f.Remove(dead)
		f.Attrs = f.Attrs.Without(AttrMemory).With(Attr{Kind: AttrCold})
	}
	assertValid(t, m)
	edited := m.String()
	for _, want := range []string{"%2 = sub nsw i32 %a, -7", "#dbg_value(!DIArgList(i32 %x, i32 %x)", "%z = mul i32 %x, %x", "{ cold }"} {
		if !strings.Contains(edited, want) {
			t.Errorf("the edited module lacks %q", want)
		}
	}
	assertSameText(t, "the original", original.String(), before)
	for i, f := range m.Funcs {
		if err := f.Restore(original.Funcs[i]); err != nil {
			t.Fatal(err)
		}
	}
	assertValid(t, m)
	assertSameText(t, "the restored module", m.String(), before)
	if target := m.Global("targets").Init.(*Const).Args[0].(*Const); target.Block != m.Func("control").Blocks[1] {
		t.Error("a blockaddress names a block outside its function")
	}
	if m.Func("resolver").Blocks[0].Terminator().Args[0] != m.Func("plain") {
		t.Error("a restored body names a function of the other module")
	}
	canonical(t, "22", edited)
}

func TestRestoreNeedsTheOldGlobals(t *testing.T) {
	original := mustParse(t, "@g = global i8 0\ndefine void @f() {\n  store i8 1, ptr @g\n  ret void\n}")
	m := original.Clone()
	m.Funcs[0].Remove(func(in *Instr) bool { return in.Op == OpStore })
	m.Globals = nil
	before := m.String()
	if err := m.Funcs[0].Restore(original.Funcs[0]); err == nil || !strings.Contains(err.Error(), "@g") {
		t.Errorf("got %v, want an error about @g", err)
	}
	assertSameText(t, "the module", m.String(), before)
}

func TestRemovingAValueInUse(t *testing.T) {
	f := mustParse(t, readFile(t, "testdata/everything.ll")).Func("debugged")
	f.Remove(func(in *Instr) bool { return in.Name == "y" })
	if text := f.String(); !strings.Contains(text, "#dbg_value(i32 poison") {
		t.Errorf("a debug record still names the value:\n%s", text)
	}
	if found := Verify(f); len(found) != 1 || !strings.Contains(found[0].Msg, "%y is not an instruction of") {
		t.Errorf("got %v, want one error about %%y", found)
	}
}

func TestRenumberGivesNewValuesFreeNumbers(t *testing.T) {
	f := mustParse(t, "define i8 @f(i8) {\n  ret i8 %0\n}").Funcs[0]
	ret := f.Blocks[0].Terminator()
	frozen := &Instr{Op: OpFreeze, Typ: IntType(8), Args: []Value{f.Params[0]}}
	f.Blocks[0].Instrs, ret.Args[0] = []*Instr{frozen, ret}, frozen
	if Verify(f) == nil {
		t.Error("stale IDs went unnoticed")
	}
	if f.Renumber(); Verify(f) != nil || frozen.String() != "%2 = freeze i8 %0" || f.NumValues != 3 {
		t.Errorf("got %s, %v", frozen, Verify(f))
	}
}
