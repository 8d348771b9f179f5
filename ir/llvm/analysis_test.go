package llvm

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestEachIntrinsicHasOneRow(t *testing.T) {
	seen := map[string]bool{}
	for _, family := range intrinsicFamilies {
		for name := range strings.FieldsSeq(family.names) {
			if seen[name] {
				t.Errorf("%s has two rows", name)
			}
			seen[name] = true
		}
	}
}

func TestConstantOffset(t *testing.T) {
	for operands, want := range map[string]string{
		"{i32, i32}, ptr %p, i64 2, i32 1":             "20",
		"{i8, [3 x i16]}, ptr %p, i8 -1, i32 1, i64 2": "-2",
		"<{i8, i64}>, ptr %p, i64 0, i32 1":            "1",
		"<4 x i32>, ptr %p, i64 1":                     "16",
		"i8, ptr %p":                                   "0",
		"i8, ptr %p, i64 2147483647":                   "2147483647",
		"i16, ptr %p, i64 -1073741824":                 "none",
		"i64, ptr %p, i64 2305843009213693952":         "none",
		"[4611686018427387904 x i64], ptr %p, i64 1":   "none",
		"[4 x i8], ptr %p, i64 1, i64 %n":              "none",
		"<4 x i32>, ptr %p, i64 0, i64 1":              "none",
		"<vscale x 4 x i32>, ptr %p, i64 1":            "none",
		"i8, ptr %p, i64 poison":                       "none",
		"i8, ptr %p, <2 x i64> <i64 1, i64 2>":         "none",
	} {
		m := mustParse(t, "define void @f(ptr %p, i64 %n) {\n%q = getelementptr "+operands+"\nret void\n}")
		gep, got := m.Funcs[0].Blocks[0].Instrs[0], "none"
		if offset, ok := m.Layout.ConstantOffset(gep.ElemType, gep.Args[1:]); ok {
			got = fmt.Sprint(offset)
		}
		if got != want {
			t.Errorf("getelementptr %s: got %s, want %s", operands, got, want)
		}
	}
}

func TestUsersListsEachUse(t *testing.T) {
	f := mustParse(t, `define void @f(i8 %x, ptr %g) {
		%y = add i8 %x, %x
		call void %g() ["deopt"(i8 %x)]
		ret void
	}`).Funcs[0]
	add, call, users := f.Blocks[0].Instrs[0], f.Blocks[0].Instrs[1], f.Users()
	for v, want := range map[Value][]*Instr{f.Params[0]: {add, add, call}, f.Params[1]: {call}, add: nil} {
		if !slices.Equal(users[v], want) {
			t.Errorf("the users of %s are %v, want %v", v.Ref(), users[v], want)
		}
	}
}

func TestBottomUpPutsCalleesFirst(t *testing.T) {
	m := mustParse(t, `
		define void @top() { call void @top() call void @odd() ret void }
		define void @even() { call void @odd() call void @leaf(ptr @top) ret void }
		declare void @leaf(ptr)
		define void @odd() { call void @even() ret void }`)
	var got [][]string
	for _, group := range m.BottomUp() {
		var names []string
		for _, f := range group {
			names = append(names, f.Name)
		}
		got = append(got, names)
	}
	if want := "[[leaf] [even odd] [top]]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
