package sil_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay-tv/assay/ir/sil"
)

// verifyBody verifies a function with an owned and a guaranteed argument. Semicolons separate its lines.
func verifyBody(t *testing.T, mark, body string, opts sil.VerifyOptions) sil.Findings {
	t.Helper()
	args := "%o : @owned $C, %g : @guaranteed $C"
	if mark == "" {
		args = "%o : $C, %g : $C"
	}
	text := "class C { var next: C }\nsil " + mark + " @f : $@convention(thin) (@owned C, @guaranteed C) -> () {\nbb0(" + args + "):\n" +
		strings.NewReplacer("; ", "\n", "done", "return undef : $()").Replace(body) + "\n}"
	return parse(t, text).Function("f").Verify(opts)
}

func TestVerify(t *testing.T) {
	const fork = "cond_br undef, bb1, bb2; bb1:; "
	for _, c := range []struct{ name, good, bad, want string }{
		{
			"leak on one path",
			fork + "destroy_value %o; br bb3; bb2:; destroy_value %o; br bb3; bb3:; done",
			fork + "destroy_value %o; br bb3; bb2:; br bb3; bb3:; done",
			"leak: %o, an argument of bb0, is not consumed before `return undef : $()` (path bb0 -> bb2 -> bb3)",
		},
		{
			"dead ends may leak",
			fork + "unreachable; bb2:; destroy_value %o; done",
			fork + "destroy_value %o; unreachable; bb2:; done",
			"leak: %o",
		},
		{
			"consume in a loop",
			"br bb3; bb3:; " + fork + "br bb3; bb2:; destroy_value %o; done",
			"br bb3; bb3:; destroy_value %o; " + fork + "br bb3; bb2:; done",
			"double consume: %o is consumed by `destroy_value %o` and again by `destroy_value %o` (path bb3 -> bb1 -> bb3)",
		},
		{
			"leak around a loop",
			"destroy_value %o; br bb3; bb3:; %c = copy_value %g; " + fork + "destroy_value %c; br bb3; bb2:; destroy_value %c; done",
			"destroy_value %o; br bb3; bb3:; %c = copy_value %g; " + fork + "br bb3; bb2:; destroy_value %c; done",
			"before the loop defines it again",
		},
		{
			"use after consume",
			"fix_lifetime %o; destroy_value %o; done",
			"destroy_value %o; fix_lifetime %o; done",
			"use after consume: %o is consumed by `destroy_value %o` and then used by `fix_lifetime %o`",
		},
		{
			"interior pointer",
			"%b = begin_borrow %o; %p = ref_element_addr %b, #C.next; destroy_addr %p; end_borrow %b; destroy_value %o; done",
			"%b = begin_borrow %o; %p = ref_element_addr %b, #C.next; end_borrow %b; destroy_addr %p; destroy_value %o; done",
			"then %p, which depends on it, is used by `destroy_addr %p`",
		},
		{
			"reborrow",
			"%b = begin_borrow %o; br bb1(%b, %o); bb1(%r : @reborrow $C, %p : @owned $C):; end_borrow %r; destroy_value %p; done",
			"%b = begin_borrow %o; br bb1(%b, %o); bb1(%r : @reborrow $C, %p : @owned $C):; destroy_value %p; end_borrow %r; done",
			"%p is consumed by `destroy_value %p` and then %r",
		},
		{
			"write to borrowed memory",
			"%p = ref_element_addr %g, #C.next; %b = load_borrow %p; end_borrow %b; store %o to [assign] %p; done",
			"%p = ref_element_addr %g, #C.next; %b = load_borrow %p; store %o to [assign] %p; end_borrow %b; done",
			"the memory that %b borrows is changed",
		},
		{
			"guaranteed values are not consumed",
			"%c = copy_value %g; destroy_value %c; destroy_value %o; done",
			"destroy_value %g; destroy_value %o; done",
			"%g is @guaranteed, but `destroy_value %g` needs an owned value",
		},
		{
			"no mixed aggregates",
			"%c = copy_value %g; %t = tuple (%o, %c); destroy_value %t; done",
			"%t = tuple (%o, %g); destroy_value %t; done",
			"%g is @guaranteed",
		},
		{
			"dominance",
			"%c = move_value %o; " + fork + "br bb3; bb2:; br bb3; bb3:; destroy_value %c; done",
			fork + "%c = move_value %o; br bb3; bb2:; br bb3; bb3:; destroy_value %c; done",
			"%c is not defined on every path to `destroy_value %c` (path bb0 -> bb2 -> bb3)",
		},
	} {
		if found := verifyBody(t, "[ossa]", c.good, sil.VerifyOptions{}); len(found.Errors) > 0 {
			t.Errorf("%s: false alarm: %v", c.name, found.Errors)
		}
		if got := fmt.Sprint(verifyBody(t, "[ossa]", c.bad, sil.VerifyOptions{}).Errors); !strings.Contains(got, c.want) {
			t.Errorf("%s:\ngot  %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestEnforceOwnership(t *testing.T) {
	enforce := sil.VerifyOptions{EnforceOwnership: true}
	if found := verifyBody(t, "", "%c = copy_value %g; destroy_value %o; br bb1(%c); bb1(%p : $C):; destroy_value %p; done", enforce); len(found.Errors) > 0 {
		t.Error(found.Errors)
	}
	bodies := []string{"done"}
	for _, op := range strings.Fields("strong_retain retain_value unowned_retain strong_retain_unowned strong_release release_value unowned_release") {
		bodies = append(bodies, op+" %g; destroy_value %o; done")
	}
	for _, body := range bodies {
		if len(verifyBody(t, "", body, sil.VerifyOptions{}).Errors) != 0 || len(verifyBody(t, "", body, enforce).Errors) != 1 {
			t.Errorf("%q should fail only when ownership is enforced", body)
		}
	}
}

func TestUnknownInstructionIsReported(t *testing.T) {
	found := verifyBody(t, "[ossa]", "new_instruction %o; done", sil.VerifyOptions{})
	if len(found.Errors) != 0 || len(found.Unchecked) != 1 {
		t.Error(found)
	}
}
