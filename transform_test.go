package assay_test

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/transforms"
)

// The inline assembly keeps any change to @opaque from being proved.
const toTransform = `
@limit = global i8 1
define i8 @plain(i8 %x) {
  %r = add nsw i8 %x, 1
  ret i8 %r
}
define i8 @untouched(i8 %x) {
  ret i8 %x
}
define i8 @opaque(i8 %x) {
  %r = add nsw i8 %x, 1
  callbr void asm "", ""() to label %next []
next:
  ret i8 %r
}
`

func editAdds(edit func(*llvm.Instr, transforms.Env)) transforms.Pass {
	return transforms.Pass{Name: "edit", LLVM: func(m *llvm.Module, env transforms.Env) error {
		for _, f := range m.Funcs {
			for in := range f.Instrs() {
				if in.Op == llvm.OpAdd {
					edit(in, env)
				}
			}
		}
		return nil
	}}
}

const leaveOutUnproved, keepUnproved = false, true

func transform(t *testing.T, pass transforms.Pass, keep bool) (text, verdicts string, err error) {
	t.Helper()
	m, err := assay.Parse("in.ll", []byte(toTransform))
	if err != nil {
		t.Fatal(err)
	}
	checker := newChecker(t, assay.Options{})
	before := m.String()
	after, results, err := checker.Transform(t.Context(), m, pass, assay.TransformOptions{KeepUnproved: keep})
	if m.String() != before {
		t.Error("the input was changed")
	}
	for _, r := range results {
		verdicts += fmt.Sprintf("%s %s %t; ", r.Pair.Source.Name(), r.Verdict, r.LeftOut)
	}
	if after != nil {
		text = after.String()
	}
	return text, verdicts, err
}

func TestTransformLeavesOutWhatIsNotProved(t *testing.T) {
	dropFlags := editAdds(func(in *llvm.Instr, _ transforms.Env) { in.Flags = 0 })
	text, verdicts, err := transform(t, dropFlags, leaveOutUnproved)
	if want := "plain proved false; opaque unsupported true; "; err != nil || verdicts != want {
		t.Fatalf("got %q, %v; want %q", verdicts, err, want)
	}
	if plain, opaque, _ := strings.Cut(text, "@opaque"); strings.Contains(plain, "nsw") || !strings.Contains(opaque, "nsw") {
		t.Errorf("only @plain should have changed:\n%s", text)
	}
	text, verdicts, err = transform(t, dropFlags, keepUnproved)
	if err != nil || strings.Contains(text, "nsw") || verdicts != "plain proved false; opaque unsupported false; " {
		t.Errorf("keeping all: %q, %v\n%s", verdicts, err, text)
	}
}

func addTwo(in *llvm.Instr) { in.Args[1] = llvm.IntConst(in.Typ, big.NewInt(2)) }

func TestTransformGivesNoModuleAfterAWrongChange(t *testing.T) {
	wrong := editAdds(func(in *llvm.Instr, _ transforms.Env) { addTwo(in) })
	for _, keep := range []bool{leaveOutUnproved, keepUnproved} {
		text, verdicts, err := transform(t, wrong, keep)
		if !errors.Is(err, assay.ErrRefuted) || text != "" || !strings.HasPrefix(verdicts, "plain refuted") {
			t.Errorf("got %q, %v\n%s", verdicts, err, text)
		}
	}
}

func TestTransformProvesAgainAfterLeavingOut(t *testing.T) {
	relies := editAdds(func(in *llvm.Instr, env transforms.Env) {
		if in.Flags = 0; env.Frozen("opaque") {
			addTwo(in)
		}
	})
	text, verdicts, err := transform(t, relies, leaveOutUnproved)
	if err != nil || strings.Count(text, "add nsw i8 %x, 1") != 2 || verdicts != "plain unknown true; opaque unsupported true; " {
		t.Errorf("got %q, %v\n%s", verdicts, err, text)
	}
}

func TestTransformRefusesWhatItCannotCheck(t *testing.T) {
	for want, pass := range map[string]func(*llvm.Module, transforms.Env) error{
		"removed @plain":   func(m *llvm.Module, _ transforms.Env) error { m.Funcs = m.Funcs[1:]; return nil },
		"change to @limit": func(m *llvm.Module, _ transforms.Env) error { m.Globals[0].Constant = true; return nil },
		"internal error":   func(*llvm.Module, transforms.Env) error { panic("a bug") },
	} {
		text, _, err := transform(t, transforms.Pass{Name: "bad", LLVM: pass}, keepUnproved)
		if text != "" || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
