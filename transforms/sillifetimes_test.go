package transforms_test

import (
	"strings"
	"testing"
)

func TestSILPassesKeepLifetimes(t *testing.T) {
	input := readSIL(t, "testdata/lifetimes.sil")
	for pass, functions := range map[string]map[string]string{
		signatures: {
			"release_then_call": "strong_release apply return",
			"release_then_load": "strong_release ref_element_addr load return",
			"calls_ignores":     "apply move_value:lexical apply destroy_value return",
		},
		raiseUp: {
			"held_across_call":  "apply move_value:lexical apply destroy_value return",
			"released_at_once":  "apply destroy_value return",
			"lends_noncopyable": "load_borrow apply end_borrow return",
			"small_string":      "value_to_bridge_object copy_value return",
		},
		lower: {
			"discards_struct": "struct_element_addr destroy_addr return",
			"discards_enum":   "switch_enum_addr br unchecked_take_enum_data_addr destroy_addr br return",
		},
		arcOpt: {
			"pair_around_release": "load strong_retain strong_release strong_release return",
			"pair_around_check":   "alloc_stack strong_retain store apply strong_release dealloc_stack return",
			"lexical_copy":        "apply begin_borrow begin_borrow:lexical apply end_borrow end_borrow destroy_value return",
		},
		inlining: {
			"calls_holds": "apply move_value:lexical begin_borrow apply end_borrow destroy_value return",
		},
	} {
		checkOutlines(t, input, pass, functions)
	}
}

func TestThunkReleasesInTheOrderOfTheBody(t *testing.T) {
	out, _ := performSIL(t, readSIL(t, "testdata/lifetimes.sil"), signatures)
	thunk := out.Function("release_in_reverse")
	if !thunk.Attrs.Has("signature_optimized_thunk") || !strings.Contains(thunk.String(), "strong_release %1\n  strong_release %0\n") {
		t.Error(thunk)
	}
}

func TestEachInlinedCopyOpensItsOwnType(t *testing.T) {
	out, _ := performSIL(t, readSIL(t, "testdata/lifetimes.sil"), inlining)
	f, opened := out.Function("opens_twice"), 0
	for in := range f.Instrs {
		if id := in.Opens(); id != "" {
			if opened++; strings.Count(f.String(), id) != 2 {
				t.Errorf("%s should be in one open and one call:\n%s", id, f)
			}
		}
	}
	if opened != 2 {
		t.Error(f)
	}
}

func TestRaisingLeavesWhatSwiftWouldReject(t *testing.T) {
	out, notes := performSIL(t, readSIL(t, "testdata/lifetimes.sil"), raiseUp)
	for name, why := range map[string]string{
		"undeclared_argument": "the file does not say whether %0, of type Undeclared",
		"overwrites_literal":  "the slot %1 is not filled and emptied in turn",
	} {
		if out.Function(name).IsOSSA() || !strings.Contains(notes, "@"+name+" is left alone: "+why) {
			t.Errorf("@%s: the notes are\n%s", name, notes)
		}
	}
}

func TestRaisingNamesADefaultThatIsOneCase(t *testing.T) {
	out, _ := performSIL(t, readSIL(t, "testdata/lifetimes.sil"), raiseUp)
	if f := out.Function("default_of_one_case"); !f.IsOSSA() || f.Blocks[0].Terminator().Case(1) != "none" || len(f.Blocks[2].Args) > 0 {
		t.Error(f)
	}
}

func TestARaisedCaptureOutlivesItsClosure(t *testing.T) {
	out, _ := performSIL(t, readSIL(t, "testdata/lifetimes.sil"), raiseUp)
	if f := out.Function("capture_released_first"); !strings.Contains(f.String(), "destroy_value %3\n  destroy_value %0\n") {
		t.Error(f)
	}
}
