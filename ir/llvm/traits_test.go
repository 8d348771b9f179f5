package llvm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
)

// The checker trusts the traits of an intrinsic. These tests compare each row with the
// intrinsic's meaning, by pairs of small functions that must be decided by formulas.

// newJudge returns a function that checks a pair, given the header and the two bodies.
func newJudge(t *testing.T) func(t *testing.T, header, source, target string, want assay.Verdict) {
	testtool.Path(t, "z3")
	checker, err := assay.NewChecker(assay.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { checker.Close() })
	return func(t *testing.T, header, source, target string, want assay.Verdict) {
		t.Helper()
		text := fmt.Sprintf("define %s {\n%s\n}\ndefine %s {\n%s\n}\n",
			strings.Replace(header, "@f", "@src", 1), source, strings.Replace(header, "@f", "@tgt", 1), target)
		m, err := assay.Parse("traits.ll", []byte(text))
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		switch r := checker.Check(t.Context(), assay.PairsIn(m)[0]); {
		case r.Verdict != want || len(r.Diagnostics) > 0:
			t.Errorf("%v (%s), want %v:\n%s", r.Verdict, r.Reason, want, text)
		case want == assay.Proved && len(r.Proof.Trusts()) > 0:
			t.Errorf("the proof trusts %v, which may rest on the trait itself:\n%s", r.Proof.Trusts(), text)
		}
	}
}

// call is a call of an intrinsic on parameters and constants.
type call struct{ result, params, text string }

// callsOf returns the well-formed calls of an intrinsic at a few types, with each immediate 0 or each 1.
func callsOf(name string, codes []string) (calls []call) {
	for _, lane := range []string{"i8", "i16", "float", "ptr"} {
		for _, shape := range []string{"%s", "<2 x %s>"} {
			whole, mask := fmt.Sprintf(shape, lane), fmt.Sprintf(shape, "i1")
			types := map[string]string{
				"I": whole, "F": whole, "V": whole, "T": whole, "v": whole, "e": lane, "m": mask, "i": fmt.Sprintf(shape, "i32"),
				"O": "{" + whole + ", " + mask + "}", "P": "ptr", "N": "i32", "f": "double", "-": "void",
			}
			typeOf := func(code string) string {
				if t, ok := types[code]; ok {
					return t
				}
				return "i" + strings.TrimSuffix(code, "#")
			}
			for immediate := range 2 {
				var params, args []string
				for i, code := range codes[1:] {
					if strings.HasSuffix(code, "#") {
						args = append(args, fmt.Sprint(typeOf(code), " ", immediate))
					} else {
						params = append(params, fmt.Sprintf("%s %%a%d", typeOf(code), i))
						args = append(args, params[len(params)-1])
					}
				}
				c := call{result: typeOf(codes[0]), params: strings.Join(params, ", ")}
				c.text = fmt.Sprintf("call %s @llvm.%s(%s)", c.result, name, strings.Join(args, ", "))
				m, err := llvm.Parse(&ir.Source{Text: fmt.Sprintf("define void @f(%s) {\n%s\nret void\n}", c.params, c.text)})
				isNew := len(calls) == 0 || calls[len(calls)-1] != c
				if isNew && err == nil && len(llvm.Verify(m.Func("f"))) == 0 {
					calls = append(calls, c)
				}
			}
		}
	}
	return calls
}

func TestPureIntrinsicsArePure(t *testing.T) {
	judge := newJudge(t)
	for name, codes := range llvm.Signatures() {
		traits := llvm.IntrinsicTraits(name)
		if !traits.HasAny(llvm.Pure | llvm.Chooses) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			calls := callsOf(name, codes)
			if len(calls) == 0 || !traits.HasAny(llvm.Pure) {
				t.Fatal("the row lacks Pure, or callsOf does not know its signature")
			}
			for _, c := range calls {
				// It may be added anywhere, so it has no undefined behaviour and no effect, even on poison.
				judge(t, "void @f("+c.params+")", "ret void", c.text+"\nret void", assay.Proved)

				// Two calls agree unless it chooses, even if memory changes between them.
				pair := "[2 x " + c.result + "]"
				params := strings.ReplaceAll(c.params, " %", " noundef %") + ", ptr %p"
				body := func(second string) string {
					return fmt.Sprintf("%%x = %s\nstore i8 0, ptr %%p\n%%y = %[1]s\n"+
						"%%one = insertvalue %s poison, %s %%x, 0\n%%two = insertvalue %[2]s %%one, %[3]s %s, 1\nret %[2]s %%two",
						c.text, pair, c.result, second)
				}
				want := assay.Proved
				if traits.HasAny(llvm.Chooses) {
					want = assay.Refuted
				}
				judge(t, pair+" @f("+params+")", body("%x"), body("%y"), want)
			}
		})
	}
}

func TestTransfersDoWhatTheirTraitsSay(t *testing.T) {
	judge := newJudge(t)
	for name, codes := range llvm.Signatures() {
		traits := llvm.IntrinsicTraits(name)
		for trait, want := range map[llvm.Traits]bool{
			llvm.Transfers:     strings.HasPrefix(name, "mem"),
			llvm.Inline:        strings.HasSuffix(name, ".inline"),
			llvm.ElementAtomic: strings.HasPrefix(name, "mem") && codes[len(codes)-1] != "1#",
			llvm.MayOverlap:    strings.HasPrefix(name, "memmove"),
			llvm.Lifetime:      strings.HasPrefix(name, "lifetime."),
		} {
			if traits.HasAny(trait) != want {
				t.Errorf("%s has the traits %b; want %b to be %v", name, traits, trait, want)
			}
		}
		if !traits.IsNonAtomicTransfer() {
			continue
		}
		t.Run(name, func(t *testing.T) {
			const header = "void @f(ptr noundef %p, i8 noundef %x)"
			transfer := func(from string, n int) string {
				return fmt.Sprintf("call void @llvm.%s(ptr %%p, %s, i64 %d, i1 false)\nret void", name, from, n)
			}
			store, byTransfer := "store i8 %x, ptr %p\nret void", transfer("i8 %x", 1)
			if traits.HasAny(llvm.Copies) {
				byTransfer = "%q = alloca i8\nstore i8 %x, ptr %q\n" + transfer("ptr %q", 1)
				overlapping := assay.Proved
				if traits.HasAny(llvm.MayOverlap) {
					overlapping = assay.Refuted
				}
				judge(t, header, "%q = getelementptr i8, ptr %p, i64 1\n"+transfer("ptr %q", 2), "unreachable", overlapping)
			}
			judge(t, header, byTransfer, store, assay.Proved)
			judge(t, header, store, byTransfer, assay.Proved)
		})
	}
}
