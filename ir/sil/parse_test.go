package sil_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
)

func sample(tb testing.TB) string {
	tb.Helper()
	data, err := os.ReadFile("testdata/sample.sil")
	if err != nil {
		tb.Fatal(err)
	}
	return string(data)
}

func TestSamplePrintsAsItCame(t *testing.T) {
	text := sample(t)
	if got := parse(t, text).String(); got != text {
		want, got := firstDifference(text, got)
		t.Errorf("read    %q\nprinted %q", want, got)
	}
	crlf := parse(t, strings.ReplaceAll(text, "\n", "\r\n")).String()
	if strings.ReplaceAll(crlf, "\r", "") != text {
		t.Error("CRLF line ends change the module")
	}
}

func TestPastedWhitespace(t *testing.T) {
	want := parse(t, sample(t)).Function("first").String()
	for _, r := range []*strings.Replacer{strings.NewReplacer("\n", "\r"), strings.NewReplacer("\n  ", "\n\u00a0\u00a0", "load ", "load\u00a0")} {
		if got := parse(t, r.Replace(sample(t))).Function("first").String(); got != want {
			t.Error(got)
		}
	}
}

func TestInference(t *testing.T) {
	f := parse(t, sample(t)).Function("first")
	want := map[string]string{
		"2": "*Pair<T, Int>", "3": "Pair<T, Int>", "4": "T", "5": "Int",
		"7": "@callee_guaranteed () -> (@owned T, @error any Error)",
	}
	for _, v := range f.Values {
		if w, ok := want[v.Name]; ok && v.Type.String() != w {
			t.Errorf("%%%s has type %s, want %s", v.Name, v.Type, w)
		}
	}
}

func TestModuleContents(t *testing.T) {
	m := parse(t, sample(t))
	if e := m.Function("pick").Effects; !e.Known() || e.Of(0) != sil.EffectRead || e.All() != sil.EffectRead|sil.EffectCopy|sil.EffectBarrier {
		t.Errorf("effects: %+v", e)
	}
	if g := m.Global("shared"); g == nil || !g.Attrs.Has("let") {
		t.Errorf("global: %+v", g)
	}
	if e := m.Tables[0].Entries[0]; e.Member.Name() != "deinit" || e.Function != "old" {
		t.Errorf("vtable entry: %+v", e)
	}
	instrs := m.Function("old").Blocks[0].Instrs
	if in := instrs[1]; in.Op != sil.OpUnknown || len(in.Args) != 1 || in.Shape() != "new_instruction[odd]%,7" {
		t.Errorf("unknown instruction: %s", in.Shape())
	}
	if !instrs[3].Has("init") || instrs[4].Case(0) != "some" || instrs[4].Case(1) != "" {
		t.Error("the old spellings are misread")
	}
}

func TestLayouts(t *testing.T) {
	for _, c := range []struct {
		typ     string
		kind    sil.LayoutKind
		trivial sil.Triviality
		fields  string
	}{
		{"Int", sil.StructLayout, sil.Trivial, "_value: Builtin.Int64"},
		{"Pair<Int, Base>", sil.StructLayout, sil.NonTrivial, "first: Int; second: Base"},
		{"Pair<Int, Mystery>", sil.StructLayout, sil.MaybeTrivial, "first: Int; second: Mystery"},
		{"Node<Bool>", sil.ReferenceLayout, sil.NonTrivial, "item: Bool; parent: @sil_weak Optional<Node<Bool>>; let id: Int"},
		{"List", sil.EnumLayout, sil.NonTrivial, "empty; more: { var (Base, List) }"},
		{"Handle", sil.StructLayout, sil.NonTrivial, "let number: Int"},
		{"IndexingIterator<Array<Base>>", sil.StructLayout, sil.NonTrivial, "let _elements: Array<Base>; _position: Int"},
		{"Unmanaged<Base>", sil.StructLayout, sil.Trivial, "_value: @sil_unmanaged Base"},
		{"<τ_0_0> { let τ_0_0 } <Int>", sil.ReferenceLayout, sil.NonTrivial, "let : Int"},
		{"any Linked", sil.ReferenceLayout, sil.NonTrivial, ""},
		{"any Error", sil.ReferenceLayout, sil.NonTrivial, ""},
		{"T", sil.ReferenceLayout, sil.NonTrivial, ""},
		{"U", sil.OpaqueLayout, sil.NonTrivial, ""},
		{"@thick any Linked.Type", sil.ScalarLayout, sil.Trivial, ""},
		{"@noescape @callee_guaranteed () -> ()", sil.ClosureLayout, sil.Trivial, ""},
		{"@convention(thin) () -> ()", sil.ScalarLayout, sil.Trivial, ""},
	} {
		f := parse(t, sample(t)+"sil @f : $<T, U where T : Linked> (@owned "+c.typ+") -> ()").Function("f")
		typ := f.Signature().Params[0].Type
		l := f.Layout(typ)
		var fields []string
		for _, field := range l.Fields {
			text := field.Name
			if field.Let {
				text = "let " + text
			}
			if field.Type != nil {
				text += ": " + field.Type.String()
			}
			fields = append(fields, text)
		}
		if got := strings.Join(fields, "; "); l.Kind != c.kind || f.Triviality(typ) != c.trivial || got != c.fields {
			t.Errorf("%s: kind %d, triviality %d, fields %q", c.typ, l.Kind, f.Triviality(typ), got)
		}
		if isHandle := c.typ == "Handle"; l.Deinit != isHandle || f.IsNoCopy(typ) != isHandle {
			t.Errorf("%s: deinit %v", c.typ, l.Deinit)
		}
		if eager := c.trivial == sil.Trivial || strings.Contains(c.typ, "Array"); f.IsEagerMove(typ) != eager {
			t.Errorf("%s: eager move should be %v", c.typ, eager)
		}
	}
}

func TestCloneIsIndependent(t *testing.T) {
	m := parse(t, sample(t))
	f := m.Function("first").Clone()
	v := f.NewValue(f.TypeOf(0))
	f.Blocks[0].Instrs = slices.Insert(f.Blocks[0].Instrs, 0, &sil.Instr{Op: sil.OpCopyValue, Results: []sil.Value{v}, Args: []sil.Value{0}})
	f.Blocks[0].Instrs[1].Args[0] = v
	edited := m.Clone()
	edited.Put(f)
	if m.String() != sample(t) || !strings.Contains(edited.String(), "%19 = copy_value %0\n  debug_value %19,") {
		t.Error(edited)
	}
}

func TestErrors(t *testing.T) {
	body := func(lines string) string { return "sil @f : $() -> () {\nbb0:\n" + lines + "\n}\n" }
	for text, want := range map[string]string{
		"define i8 @f()":                          `1:1: expected a SIL or Swift declaration, found "define"`,
		"sil @f : $Int":                           "1:11: expected a function type",
		"sil @f : $" + strings.Repeat("(", 1e5):   "nested more than",
		"/* open":                                 "1:1: this comment is never closed",
		body("  return %x"):                       "3:10: %x is used but never defined",
		body("  br bb9"):                          "3:6: there is no block named bb9",
		body("  %0 = tuple ()"):                   "2:1: block bb0 does not end in a terminator",
		body("  %0 = tuple ()\n  %0 = tuple ()"):  "4:3: %0 is already defined on line 3",
		body("  store undef"):                     "3:3: store needs 2 operands, but has 1",
		body("  apply undef() : $(Int) -> ()"):    "3:3: apply passes 0 arguments to a function that takes 1",
		body("  unreachable") + body("  unwind"):  "5:1: @f is already defined on line 1",
		"sil @f : $() -> () {\nbb0:\n  tuple (%0": "is never closed",
	} {
		_, err := sil.Parse(ir.NewSource("t.sil", []byte(text)))
		var d *ir.Diagnostic
		if !errors.As(err, &d) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	text := sample(f)
	f.Add(text)
	for part := range strings.SplitSeq(text, "\nsil ") {
		f.Add("sil " + part)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := sil.Parse(ir.NewSource("fuzz.sil", []byte(text)))
		if err != nil {
			return
		}
		for _, fn := range m.Functions {
			for _, v := range fn.Values {
				fn.IsTrivial(v.Type)
			}
			fn.Verify(sil.VerifyOptions{EnforceOwnership: true})
			if fn.Clone().String() != fn.String() {
				t.Error("a clone prints differently")
			}
		}
	})
}
