package llvm

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

// aliasChain defines types %t0 to %tN, each from the one before by a pattern.
func aliasChain(n int, pattern string) string {
	text := "%t0 = type { i32 }\n"
	for i := range n {
		text += fmt.Sprintf("%%t%d = type %s\n", i+1, strings.ReplaceAll(pattern, "T", fmt.Sprintf("%%t%d", i)))
	}
	return text
}

func TestParseErrors(t *testing.T) {
	const open = "define void @f(i8 %x) {\n"
	for text, want := range map[string]string{
		"hello":                         `1:1: expected a function, global`,
		"BC\xc0\xde":                    "1:1: this is LLVM bitcode",
		`@"é" = global i8 ?`:            "1:18: unexpected character '?'",
		"/* é\n é */ @g = global i8 \"": "2:22: this string is never closed",
		open + "  %y = add i8 %x, %z\n  ret void\n}":     "2:19: %z is not defined",
		open + "  %x = add i8 1, 1\n  ret void\n}":       "2:3: %x is defined twice",
		open + "  %0 = add i8 1, 1\n  ret void\n}":       "2:3: %0 is out of order",
		open + "  %y = or nsw i8 1, 1\n  ret void\n}":    `2:11: expected a type, found "nsw"`,
		open + "  %y = store i8 1, ptr null\n}":          "2:3: this store has no result",
		open + "  br label %out\n}":                      "2:12: block %out is not defined",
		open + "  br label %x\n}":                        "2:12: %x is a value, not a block",
		open + "  call void @g()\n  ret void\n}":         "2:13: @g is not defined",
		open + "  %y = add i8 %x, 1\nnext:\n ret void }": "3:1: block %0 ends without a terminator",
		open + "  ret void, !a !4\n}":                    "2:16: metadata !4 is not defined",
		open + "  ret void":                              "2:11: expected an instruction, found the end",
		"declare void @f()\ndeclare void @f()":           "2:14: @f is defined twice",
		"declare void @f(ptr align 3)":                   "1:27: an alignment must be a power of two",
		"@g = global %t zeroinitializer":                 "1:13: type %t is not defined",
		"@g = global i8 0, comdat":                       "1:19: comdat $g is not defined",
		"@g = global float 0.1":                          "1:19: 0.1 is not exactly a value of type float",
		"@g = global [2 x i8] [i8 1]":                    "1:22: this constant of 1 members",
		"@g = global i8 trunc (ptr @g to i8)":            "1:16: trunc cannot convert ptr to i8",
		"@g = global ptr blockaddress(@g, %b)":           "1:34: @g has no block %b",
		`target datalayout = "p:64"`:                     `1:21: malformed specification "p:64"`,
		"%t = type { [2 x %t] }":                         "contains itself",
		"@g = global i65537 0":                           "1:13: the width of an integer must be from 1 to the limit",
		"@g = global <65537 x i1> undef":                 "1:14: the length of a vector",

		"@g = global i8 " + strings.Repeat("9", 1e6):              "wider than the limit",
		"@g = global " + strings.Repeat("{", 1e6):                 "deeper than the limit",
		"@g = global i8" + strings.Repeat("*", 1e6):               "deeper than the limit",
		"@g = global i8 " + strings.Repeat("add (i8 ", 1e5):       "deeper than the limit",
		"!0 = " + strings.Repeat("!{", 1e6):                       "deeper than the limit",
		"declare void @f() " + strings.Repeat(`"a" `, maxAttrs+1): "more attributes than the limit",
		aliasChain(maxNesting+1, "{ T }"):                         "deeper than the limit",
		aliasChain(40, "[1 x { T, T }]"):                          "more parts than the limit",
	} {
		if _, err := parseText(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", brief(text), err, want)
		}
	}
}

func TestDamagedInputIsHandled(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, file := range []string{"everything.ll", "typed.ll"} {
		words := strings.Split(readFile(t, "testdata/"+file), " ")
		for range 1500 {
			i := rng.IntN(len(words))
			original := words[i]
			words[i] = words[rng.IntN(len(words))]
			checkAnyInput(t, strings.Join(words, " "))
			words[i] = original
		}
	}
}

func TestModelOfASample(t *testing.T) {
	m := mustParse(t, readFile(t, "testdata/everything.ll"))
	instr := func(function, name string) *Instr {
		for in := range m.Func(function).Instrs() {
			if in.Name == name {
				return in
			}
		}
		t.Fatalf("@%s has no %%%s", function, name)
		return nil
	}
	annotated, count := m.Func("annotated"), instr("memory", "count")
	floats := m.Global("floats").Init.(*Const)
	for _, c := range []struct {
		got  any
		want string
	}{
		{instr("integers", "ud"), "%ud = udiv exact i32 %6, 3"},
		{instr("integers", "ud").Pos, "{54 3}"},
		{instr("integers", "ud").ID, "6"},
		{instr("integers", "ur").Args[1].(*Const).Int, "4294967280"},
		{instr("integers", "max").Callee().Implicit, "true"},
		{instr("integers", "sum").Callee().Intrinsic(), "sadd.with.overflow"},
		{instr("reals", "a").Flags.Has(NSZ | AFn), "true"},
		{instr("vectors", "ps").Typ, "<2 x ptr>"},
		{instr("memory", "v").Align, "0"},
		{m.Layout.AccessAlign(instr("memory", "v")), "4"},
		{instr("memory", "v").Metadata.Get("range").Elems[3].Int(), "i32 30"},
		{instr("control", "i").Args[1] == instr("control", "next"), "true"},
		{m.Func("control").Blocks[0].Terminator(), "switch i8 %x, label %left [ i8 0, label %20 i8 -1, label %20 ]"},
		{m.Func("control").Graph().Preds(2), "[0 0]"},
		{count.Call.Attrs, `nounwind nofree "no-value"`},
		{count.Call.ArgAttrs, "[nonnull ]"},
		{annotated.RetAttrs.Get(AttrRange).Ranges, "[{253 7}]"},
		{annotated.Attrs.Get(AttrMemory).Memory == MemoryEffects{Read, ReadWrite, Read, NoAccess, Read, Read}, "true"},
		{annotated.Params[2].Attrs.Get(AttrCaptures).Captures == Captures{CaptureAddressIsNull, CaptureAll}, "true"},
		{annotated.Params[3].Attrs.Get(AttrNoFPClass).FPClass == 7, "true"},
		{m.Func("resolver").Align, "32"},
		{m.Global("0").Init.(*Const).Str, "a\"b\\\xff\n\x00"},
		{floats.Args[0].(*Const).Int.Text(16), "3800"},
		{floats.Args[2].(*Const).Int.Text(16), "1"},
		{floats.Args[3].(*Const).Int.Text(16), "7fa00000"},
		{floats.Args[5].(*Const).Int.Text(16), "3fff8000000000000000"},
		{floats.Args[6].(*Const).Int.Text(16), "3fff0000000000000000000000000001"},
	} {
		if got := fmt.Sprint(c.got); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestFloatsSurviveTheirText(t *testing.T) {
	for kind, format := range narrowFormats {
		rng := rand.New(rand.NewPCG(3, 4))
		for range 5000 {
			v := rng.Uint64N(1<<typeTable[kind].bits) >> rng.IntN(2) >> (8 * rng.IntN(2))
			double := format.widen(v)
			if x := float64(math.Float32frombits(uint32(v))); kind == TypeFloat && !math.IsNaN(x) && math.Float64bits(x) != double {
				t.Fatalf("float %#x widens to %#x", v, double)
			}
			for _, text := range []string{formatFloat(kind, new(big.Int).SetUint64(v)), fmt.Sprintf("0x%X", double)} {
				if back := parseFloat(kind, text); back == nil || back.Uint64() != v {
					t.Fatalf("%s %#x is written %s and read as %v", BasicType(kind), v, text, back)
				}
			}
			if _, exact := format.narrow(double + 1); exact {
				t.Fatalf("%s cannot hold %#x", BasicType(kind), double+1)
			}
		}
	}
}

func TestTypesCompareByStructure(t *testing.T) {
	typeOf := func(text string) *Type { return mustParse(t, text).Global("g").ValueType }
	huge := aliasChain(50, "{ T, T }") + "@g = external global %t50"
	for _, c := range []struct {
		a, b  string
		equal bool
	}{
		{"%a = type { i8, %a* }\n@g = external global %a", "@g = external global { i8, ptr }", true},
		{"%a = type { i8 }\n@g = external global %a", "%a = type <{ i8 }>\n@g = external global %a", false},
		{"%a = type opaque\n@g = external global %a", "@g = external global {}", false},
		{"@g = external global ptr", "@g = external global ptr addrspace(1)", false},
		{"@g = external global half", "@g = external global bfloat", false},
		{"@g = external global <2 x i8>", "@g = external global <vscale x 2 x i8>", false},
		{huge, huge, true},
		{huge, strings.Replace(huge, "i32", "i31", 1), false},
	} {
		if typeOf(c.a).Equal(typeOf(c.b)) != c.equal {
			t.Errorf("Equal is not %v for %s and %s", c.equal, brief(c.a), brief(c.b))
		}
	}
	if t50 := typeOf(huge); !t50.Sized() || t50.HasScalable() || defaultLayout().AllocSize(t50) != 4<<50 {
		t.Error("the huge type is mismeasured")
	}
}
