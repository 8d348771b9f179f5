package arc_test

import (
	"strings"
	"testing"

	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/semantics/arc"
)

const symbolsModule = `sil_stage canonical
class Base { @_hasStorage var n: Int }
class Sub : Base {}
protocol Sized {}
sil_global @limit : $Int = {
  %0 = integer_literal $Builtin.Int64, 7 // user: %1
  %initval = struct $Int (%0 : $Builtin.Int64)
}
sil_global hidden @spare : $Int
sil_global private @counter : $Int
sil @outside : $@convention(thin) () -> ()
sil @api : $@convention(thin) (@guaranteed Base) -> () {
bb0(%0 : $Base):
  %1 = function_ref @helper : $@convention(thin) () -> ()
  %2 = global_addr @counter : $*Int
  %3 = class_method %0 : $Base, #Base.size : (Base) -> () -> Int, $@convention(method) (@guaranteed Base) -> Int
  %4 = keypath $KeyPath<Base, Int>, (root $Base; gettable_property $Int, id #Base.n, getter @keyed : $@convention(thin) () -> ())
  unreachable
}
sil private @keyed : $@convention(thin) () -> () { bb0: unreachable }
sil private @described : $@convention(thin) () -> () { bb0: unreachable }
sil private @ending : $@convention(thin) () -> () { bb0: unreachable }
sil_property #Base.n (gettable_property $Int, id @described : $@convention(thin) () -> ())
sil_moveonlydeinit Token {
  @ending
}
sil_differentiability_witness [reverse] @api : $@convention(thin) (@guaranteed Base) -> () {
  vjp: @one : $@convention(method) (@guaranteed Base) -> Builtin.Int64
}
sil hidden @helper : $@convention(thin) () -> () { bb0: unreachable }
sil private @unused : $@convention(thin) () -> () { bb0: unreachable }
sil hidden @one : $@convention(method) (@guaranteed Base) -> Builtin.Int64 {
bb0(%0 : $Base):
  %1 = integer_literal $Builtin.Int64, 1
  return %1
}
sil hidden @two : $@convention(method) (@guaranteed Base) -> Builtin.Int64 {
bb0(%0 : $Base):
  %1 = integer_literal $Builtin.Int64, 2
  return %1
}
sil_vtable [serialized] Base {
  #Base.size: (Base) -> () -> Int : @one
  #Base.idle: (Base) -> () -> Int : @two
}
sil_vtable Sub {
  #Base.size: (Base) -> () -> Int : @two [override]
}
sil_witness_table hidden Base: Sized module main {
  associated_type Unit: Int
  method #Sized.size: <Self where Self : Sized> (Self) -> () -> Int : @one
  method #Sized.idle: <Self where Self : Sized> (Self) -> () -> Int : @two
}
`

func TestDifferencesOutsideBodies(t *testing.T) {
	const quiet, unknown, refuted = "quiet", "unknown", "refuted"
	const witnesses = "sil_witness_table Base: Sized module main"
	for _, c := range []struct{ old, new, verdict, symbol string }{
		{"7 // user: %1", "7", quiet, ""},
		{"Int64, 7", "Int64, 8", refuted, "limit"},
		{"Int64, 7", "Int64, 0x7", unknown, "limit"},
		{"@counter : $Int", "@counter : $Int = { %initval = integer_literal $Builtin.Int64, 1 }", unknown, "counter"},
		{"private @counter", "private [let] @counter", unknown, "counter"},
		{"private @counter : $Int", "private @counter : $Int8", unknown, "counter"},
		{"sil_global @limit", "sil_global hidden @limit", refuted, "limit"},
		{"sil_global hidden @spare : $Int", "", quiet, ""},
		{"sil_global private @counter : $Int", "", refuted, "counter"},
		{"sil @api", "sil private @api", refuted, "api"},
		{"sil @api", "sil @renamed", refuted, "api"},
		{"sil hidden @helper", "sil private @helper", unknown, "helper"},
		{"sil hidden @helper", "sil @helper", quiet, ""},
		{"sil @api", "sil package @api", refuted, "api"},
		{"sil @outside", "sil hidden_external @outside", unknown, "outside"},
		{"@outside : $@convention(thin) ()", "@outside : $@convention(thin) (Int)", unknown, "outside"},
		{"sil hidden @helper", "sil hidden_external @helper", refuted, "helper"},
		{"@helper : $@convention(thin) () -> () { bb0: unreachable }", "@helper : $@convention(thin) () -> ()", refuted, "helper"},
		{"sil private @unused : $@convention(thin) () -> () { bb0: unreachable }", "", quiet, ""},
		{"sil @outside : $@convention(thin) () -> ()", "", quiet, ""},
		{"sil @outside", `sil [asmname "abort"] @outside`, unknown, "outside"},
		{"sil @outside", "sil [weak_imported] @outside", unknown, "outside"},
		{"sil @api", `sil [dynamic_replacement_for "one"] @api`, unknown, "api"},
		{"sil @api", "sil [noinline] @api", quiet, ""},
		{"private @counter", `private [section ".data.x"] @counter`, unknown, "counter"},
		{"sil @outside", "sil [readnone] @outside", unknown, "outside"},
		{"@outside : $@convention(thin) () -> ()", "@outside : $@convention(thin) () -> () {\n[global: ]\n}", unknown, "outside"},
		{"@outside : $@convention(thin) () -> ()", "@outside : $@convention(thin) () -> () { bb0: unreachable }", unknown, "outside"},
		{"sil_vtable [serialized]", "sil_vtable", quiet, ""},
		{"@two [override]", "@one [override]", refuted, "sil_vtable Sub"},
		{"@two [override]", "@helper [override]", unknown, "sil_vtable Sub"},
		{"  #Base.size: (Base) -> () -> Int : @two [override]\n", "", unknown, "sil_vtable Sub"},
		{"  #Base.idle: (Base) -> () -> Int : @two\n", "", quiet, ""},
		{"@two\n}\nsil_vtable Sub", "@two [nonoverridden]\n}\nsil_vtable Sub", quiet, ""},
		{"(Base) -> () -> Int : @one", "(Base) -> () -> Int : @one [nonoverridden]", unknown, "sil_vtable Base"},
		{"(Self) -> () -> Int : @two", "(Self) -> () -> Int : nil", quiet, ""},
		{"(Self) -> () -> Int : @one", "(Self) -> () -> Int : nil", unknown, witnesses},
		{"(Self) -> () -> Int : @one", "(Self) -> () -> Int : @two", refuted, witnesses},
		{"Unit: Int", "Unit: Bool", unknown, witnesses},
		{"sil_vtable Sub", "sil_witness_table Sub: Sized module main {\n}\nsil_vtable Sub", unknown, "sil_witness_table Sub: Sized module main"},
		{"sil private @keyed", "sil private @renamed", refuted, "keyed"},
		{"sil private @described", "sil private @renamed", refuted, "described"},
		{"sil private @ending", "sil private @renamed", refuted, "ending"},
		{"(gettable_property $Int, id @described", "(gettable_property $Int, id @one", unknown, "sil_property #Base.n"},
		{"sil_property #Base.n", "sil_property [serialized] #Base.n", quiet, ""},
		{"vjp: @one", "vjp: @two", unknown, "sil_differentiability_witness [reverse] @api : $@convention(thin)"},
		{"var n: Int", "let n: Int", unknown, "Base"},
	} {
		if strings.Count(symbolsModule, c.old) != 1 {
			t.Fatalf("%q is not in the module once", c.old)
		}
		found := arc.Differences(parse(t, symbolsModule), parse(t, strings.Replace(symbolsModule, c.old, c.new, 1)))
		if c.verdict == quiet && len(found) == 0 || len(found) == 1 && found[0].Symbol == c.symbol && found[0].Wrong == (c.verdict == refuted) {
			continue
		}
		t.Errorf("%q to %q: got %+v, want %s %s", c.old, c.new, found, c.verdict, c.symbol)
	}
}

func TestUnreferencedRootsMustStay(t *testing.T) {
	const body = " @g : $@convention(thin) () -> () { bb0: unreachable }"
	for text, want := range map[string]int{
		"sil private" + body:                               0,
		"sil private [used]" + body:                        1,
		`sil private [dynamic_replacement_for "f"]` + body: 1,
		"sil_global private @g : $Int":                     0,
		"sil_global private [used] @g : $Int":              1,
	} {
		if found := arc.Differences(parse(t, text), parse(t, "import Swift")); len(found) != want {
			t.Errorf("%s: got %+v", text, found)
		}
	}
}

func TestWhatOtherModulesNeedMustStay(t *testing.T) {
	const body = " @g : $@convention(thin) () -> () { bb0: unreachable }\n"
	const witness = "sil private" + body + "sil_witness_table S: P module M {\n method #P.m: @g\n}"
	const override = "sil private" + body + "sil_vtable K {\n #B.m: @g\n}"
	for _, c := range []struct {
		text, old, new string
		want           int
	}{
		{"protocol P {}\n" + witness, "m: @g", "m: nil", 0},
		{"public protocol P {}\n" + witness, "m: @g", "m: nil", 1},
		{witness, "m: @g", "m: nil", 1},
		{"class B {}\n" + override, "#B.m: @g", "", 0},
		{"open class B {}\n" + override, "#B.m: @g", "", 1},
		{"sil private" + body + "sil_vtable K {\n #K!ivardestroyer: @g\n}", "#K!ivardestroyer: @g", "", 1},
		{"sil_witness_table shared S: P module M {\n associated_type A: Int\n}", "Int", "Bool", 1},
		{"sil non_abi" + body, "sil non_abi" + body, "import Swift", 0},
		{"sil non_abi [serialized]" + body, "sil non_abi [serialized]" + body, "import Swift", 1},
		{"sil non_abi [serialized]" + body, "non_abi", "shared", 1},
		{"sil public_external" + body, "public_external", "public", 1},
		{"sil_global public_external @n : $Int", "public_external", "hidden", 1},
		{"sil_global shared @n : $Int", "shared", "private", 1},
	} {
		if found := arc.Differences(parse(t, c.text), parse(t, strings.Replace(c.text, c.old, c.new, 1))); len(found) != c.want {
			t.Errorf("%q to %q in\n%s\ngot %+v", c.old, c.new, c.text, found)
		}
	}
}

func TestAlwaysUndefined(t *testing.T) {
	for body, want := range map[string]bool{
		"%x = alloc_ref $C\nstrong_release %x\napply @look(%x)":                             true,
		"%x = alloc_ref $C\nstrong_retain %x\nstrong_release %x\napply @look(%x)":           false,
		"%x = alloc_ref $C\napply @look(%x)\nstrong_release %x\napply @look(%x)":            false, // the callee may keep it
		"dealloc_ref %c\nfix_lifetime %c":                                                   true,
		"strong_release %c\nfix_lifetime %c":                                                false, // it may have other owners
		"%s = alloc_stack $C\ndestroy_addr %s\ndealloc_stack %s":                            true,
		"cond_br undef, bad, done\nbad:\ndealloc_ref %c\nfix_lifetime %c\nbr done\ndone:":   false,
		"br loop\nloop:\ncond_br undef, loop, done\ndone:\ndealloc_ref %c\nfix_lifetime %c": false, // it may loop for ever
	} {
		f := named(parse(t, expand(t, "sil @f : $@convention(thin) (@owned C) -> () {\nbb0(%c : $C):\n"+body+"\n%r = tuple ()\nreturn %r\n}\n")), "f")
		if got := new(proofs.Prover).Prove(t.Context(), arc.AlwaysUndefined(f)).Verdict == proofs.Proved; got != want {
			t.Errorf("got %v for\n%s", got, body)
		}
	}
}
