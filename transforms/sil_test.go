package transforms_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/transforms"
)

const (
	lower      = "ownership-model-eliminator"
	raiseUp    = "raise-ownership"
	arcOpt     = "arc-opt"
	arcMotion  = "arc-code-motion"
	signatures = "function-signature-opts"
	combine    = "sil-combine"
	inlining   = "mandatory-inlining"
	effects    = "compute-side-effects"
)

func readSIL(t *testing.T, path string) *sil.Module {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return parseSIL(t, path, string(data))
}

func parseSIL(t *testing.T, name, text string) *sil.Module {
	t.Helper()
	m, err := sil.Parse(ir.NewSource(name, []byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func lookUp(t *testing.T, name string) transforms.Pass {
	t.Helper()
	pass, err := transforms.Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return pass
}

// performSIL runs passes with no proof. Each must leave its input alone, and print text that verifies.
func performSIL(t *testing.T, m *sil.Module, passes ...string) (out *sil.Module, notes string) {
	t.Helper()
	for _, name := range passes {
		before := m.String()
		out, err := lookUp(t, name).SIL(m, transforms.Env{Note: func(d *ir.Diagnostic) { notes += fmt.Sprintln(d) }})
		if err != nil || m.String() != before {
			t.Fatalf("%s changed its input, or failed: %v", name, err)
		}
		m = parseSIL(t, m.Source.Name, out.String())
		for _, f := range m.Functions {
			for _, d := range f.Verify(sil.VerifyOptions{}).Errors {
				t.Errorf("after %s: %v", name, d)
			}
		}
	}
	return m, notes
}

// outline lists a function's opcodes and qualifiers, less those that only make constants.
func outline(f *sil.Function) string {
	var words []string
	for in := range f.Instrs {
		if in.Op != sil.OpFunctionRef && (in.Op != sil.OpTuple || len(in.Args) > 0) {
			words = append(words, strings.Join(append([]string{in.Opcode()}, in.Attrs...), ":"))
		}
	}
	return strings.Join(words, " ")
}

func TestSILPasses(t *testing.T) {
	input := readSIL(t, "testdata/passes.sil")
	for pass, functions := range map[string]map[string]string{
		lower: {
			"lower_memory":         "struct_extract struct_extract ref_element_addr load strong_retain load store strong_release strong_release return",
			"lower_stack_closure":  "partial_apply:callee_guaranteed:on_stack mark_dependence apply dealloc_stack return",
			"lower_dropped_deinit": "struct_extract strong_release return",
			"lower_2016":           "strong_retain_unowned unowned_to_ref retain_value release_value return",
		},
		raiseUp: {
			"raise_unowned": "copy_unowned_value return",
			"raise_loop":    "copy_value br begin_borrow ref_element_addr load:copy end_borrow destroy_value cond_br br return",
			"leaks":         "strong_retain return",
		},
		arcOpt: {
			"pair_around_loop":  "br apply cond_br br return",
			"needed_pair":       "ref_element_addr load strong_retain apply strong_release return",
			"borrow_let":        "ref_element_addr load_borrow apply end_borrow return",
			"forward_last_copy": "store:init return",
			"outlives_callee":   "copy_value apply destroy_value return",
			"lower_2016":        "copy_unowned_value return",
		},
		arcMotion: {
			"sink_retain":   "cond_br strong_retain apply br br return",
			"sink_copy":     "cond_br copy_value apply br br return",
			"hoist_release": "apply strong_release cond_br br br return",
		},
		signatures: {
			"only_reads":        "try_apply strong_release return strong_release throw",
			"only_readsTf4gd_n": "try_apply return throw",
			"only_looksTf4gd_n": "apply return",
			"calls_only_looks":  "copy_value apply destroy_value return",
		},
		combine: {
			"trivial_value":     "enum return",
			"copy_then_destroy": "return",
			"project_aggregate": "destroy_value return",
			"count_known_case":  "enum strong_retain return",
			"switch_known_case": "return",
			"dead_closure":      "apply strong_release return",
		},
		inlining: {
			"calls_getter":    "begin_borrow ref_element_addr load:copy end_borrow destroy_value return",
			"calls_generic":   "alloc_stack copy_addr:init copy_addr:take:init dealloc_stack return",
			"calls_modify":    "ref_element_addr begin_access:modify:dynamic store:assign end_access return",
			"applies_closure": "copy_value move_value:lexical apply destroy_value return",
			"endless":         "apply return",
		},
	} {
		checkOutlines(t, input, pass, functions)
	}
}

// checkOutlines runs a pass, and compares functions with the outlines that they should have.
func checkOutlines(t *testing.T, input *sil.Module, pass string, outlines map[string]string) {
	t.Helper()
	out, _ := performSIL(t, input, pass)
	for name, want := range outlines {
		if f := out.Function(name); f == nil || outline(f) != want {
			t.Errorf("%s on @%s: want %s, got\n%v", pass, name, want, f)
		}
	}
}

func TestSILNotesSayWhy(t *testing.T) {
	_, notes := performSIL(t, readSIL(t, "testdata/passes.sil"), inlining, raiseUp)
	for _, want := range []string{
		"@endless is not inlined into @endless: it is recursive",
		"@leaks is left alone: no release or consuming use was found for a count of %0",
	} {
		if !strings.Contains(notes, want) {
			t.Errorf("no note %q among:\n%s", want, notes)
		}
	}
}

func TestEffectListsHelpARCOpt(t *testing.T) {
	input := readSIL(t, "testdata/passes.sil")
	without, _ := performSIL(t, input, arcOpt)
	with, _ := performSIL(t, input, effects, arcOpt)
	if !strings.Contains(with.Function("peek").String(), "[%0: read **]\n[global: ]\n") {
		t.Error(with.Function("peek"))
	}
	const name = "pair_around_peek"
	if !strings.Contains(outline(without.Function(name)), "retain") || strings.Contains(outline(with.Function(name)), "retain") {
		t.Error("the pair should go only when the callee's effects are known:\n", without.Function(name), with.Function(name))
	}
}
