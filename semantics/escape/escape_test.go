package escape_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics"
	"github.com/assay-tv/assay/semantics/escape"
)

func firstArgument(t *testing.T, body string) escape.Pointer {
	t.Helper()
	text := "@g = global ptr null\ndeclare ptr @h(ptr)\ndefine ptr @f(ptr %p, ptr %q, i1 %c) {\n" + strings.ReplaceAll(body, " | ", "\n") + "\nret ptr null\n}"
	m, err := llvm.Parse(ir.NewSource("test.ll", []byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	return escape.ArgumentOf(m.Func("f").Params[0])
}

// The bound is taken on trust where it says no, so each thing that it lets pass has a twin that it must not.
func TestBound(t *testing.T) {
	const all, moved, inside = "address, provenance", "%a = getelementptr i8, ptr %p, i64 4 | ", "%a = getelementptr inbounds i8, ptr %p, i64 4 | "
	for body, want := range map[string]string{
		"store ptr %q, ptr %p":                                        "none",
		"store ptr %p, ptr %p":                                        all,
		"store volatile ptr %q, ptr %p":                               "address",
		inside + "icmp eq ptr %a, null":                               "address_is_null",
		moved + "icmp eq ptr %a, null":                                "address",
		inside + "icmp sgt ptr %a, null":                              "address",
		inside + "icmp ult ptr %p, %a":                                "none",
		moved + "icmp ult ptr %p, %a":                                 "address",
		moved + "icmp ne ptr %p, %a":                                  "none",
		"icmp ne ptr %p, %q":                                          "address",
		"call ptr %p()":                                               "none",
		"call ptr @h(ptr %p)":                                         all,
		"call ptr @h(ptr nocapture %p)":                               "none",
		`call ptr @h(ptr %q) ["x"(ptr %p)]`:                           all,
		"%a = select i1 %c, ptr %p, ptr %q | icmp ne ptr %p, %a":      "address",
		"%a = call ptr @h(ptr captures(ret: address, provenance) %p)": "none",
		"%a = call ptr @h(ptr captures(ret: address, provenance) %p) | store ptr %a, ptr @g":    all,
		"%s = alloca ptr | store ptr %p, ptr %s | %a = load ptr, ptr %s":                        "none",
		"%s = alloca ptr | store ptr %p, ptr %s | %a = load i64, ptr %s":                        all,
		"%s = alloca ptr | store ptr %p, ptr %s | %a = load ptr, ptr %s | store ptr %a, ptr @g": all,
		"%s = alloca ptr | store ptr %p, ptr %s | call ptr @h(ptr nocapture %s)":                all,
	} {
		if got := escape.Bound(firstArgument(t, body), escape.LangRef).Other.String(); got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

// A pointer that was loaded still lies in memory, so whatever else reads memory may copy it.
func TestBoundOfALoadedPointer(t *testing.T) {
	const all = "address, provenance"
	for body, want := range map[string]string{
		"call void @llvm.memset.p0.i64(ptr %q, i8 0, i64 8, i1 false)":      "none",
		"call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr %p, i64 8, i1 false)": all,
		"call ptr @h(ptr %q) memory(write)":                                 "none",
		"call ptr @h(ptr %q) memory(read)":                                  all,
		"call ptr @h(ptr byval(ptr) %q) memory(write)":                      all,
		"atomicrmw xchg ptr %q, ptr null monotonic":                         all,
	} {
		f := firstArgument(t, "%a = load ptr, ptr %p | "+body).Func
		loaded := escape.Pointer{Func: f, Value: f.Blocks[0].Instrs[0], Kind: escape.Loaded}
		if got := escape.Bound(loaded, escape.LangRef).Other.String(); got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestDecideCountsTheUndecidedAsCaptured(t *testing.T) {
	var asked []escape.Component
	r := escape.Decide(firstArgument(t, ""), escape.LangRef, escape.Everything(), func(q escape.Question) escape.Answer {
		asked = append(asked, q.Component)
		return map[escape.Component]escape.Answer{
			escape.ReadProvenance: {Witness: &semantics.Counterexample{}},
			escape.Address:        {Undecided: "out of time"},
		}[q.Component]
	})
	if got := r.Captures.String(); got != "address, read_provenance" || r.Shown.Other != llvm.CaptureReadProvenance {
		t.Errorf("got %s, of which %s is shown", got, r.Shown)
	}
	if slices.Contains(asked, escape.AddressIsNull) {
		t.Error("a component was asked about that a stronger one implies")
	}
}
