package twins

import (
	"reflect"
	"strings"
	"testing"

	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/semantics"
)

func TestEachWayToSpellATarget(t *testing.T) {
	cases, err := Parse("t", `# A comment.
options all

== marks
options own
    <<a|b|c>> <<<1>|<2>>>
s w x
proved by "exact" trusts ""
refuted wrong @g "a \"b\""
unknown s/b/d\ne/ source|a|/| both/</[/

== holes
    one <<>>
source a
proved s/one/two/ b
    three <<>>
bounded trusts "x y"
`, "all", "own")
	if err != nil {
		t.Fatal(err)
	}
	want := []Case{
		{"t", "marks", []string{"all", "own"}, []Twin{
			{Source: "a <1>\nx\n", Target: "b <2>\n", Verdict: "proved", By: "exact", Trusts: []string{}},
			{Source: "a <1>\nx\n", Target: "c <2>\nx\n", Verdict: "refuted", Function: "g", Reason: `a "b"`},
			{Source: "/ [1>\nx\n", Target: "d\ne [2>\n", Verdict: "unknown"},
		}},
		{"t", "holes", []string{"all"}, []Twin{
			{Source: "one a\n", Target: "two b\n", Verdict: "proved"},
			{Source: "three a\n", Target: "three a\n", Verdict: "bounded", Trusts: []string{"x", "y"}},
		}},
	}
	for _, c := range cases {
		for i := range c.Twins {
			c.Twins[i].Line = ""
		}
	}
	if !reflect.DeepEqual(cases, want) {
		t.Errorf("got  %q\nwant %q", cases, want)
	}
}

func TestAMistakeIsNeverPassedOver(t *testing.T) {
	for text, want := range map[string]string{
		"":                                  "must end with a target",
		"    a":                             "t:1: a case must start",
		"== a\n    a\n== b":                 "t:3: the case before",
		"== a\nproved\n    a":               "must end with a target",
		"== a\nprove":                       "no verdict",
		"== a\noptions fast":                "not one of",
		"== a\n    a\nrefuted wrng":         "no clause",
		"== a\n    a\nproved s/b/c/":        `no "b" to replace`,
		"== a\n    <<a>>\nproved":           "two or three",
		"== a\n    a\nrefuted by \"exact\"": "has no proof",
	} {
		if _, err := Parse("t", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestEachExpectationCanFail(t *testing.T) {
	proof := proofs.Result{Verdict: proofs.Proved, Proof: &proofs.Proof{Trust: "x", Parts: []*proofs.Proof{{Strategy: "exact"}}}}
	open := proofs.Result{Reason: "not sure"}
	for _, c := range []struct {
		result      proofs.Result
		fits, other Twin
	}{
		{proof, Twin{Verdict: "proved"}, Twin{Verdict: "unproved"}},
		{open, Twin{Verdict: "unproved"}, Twin{Verdict: "refuted"}},
		{open, Twin{Verdict: "unknown", Reason: "sure"}, Twin{Verdict: "unknown", Reason: "^sure"}},
		{open, Twin{Verdict: "unknown", Reason: "^not"}, Twin{Verdict: "unknown", Reason: "other"}},
		{proof, Twin{Verdict: "proved", By: "exact"}, Twin{Verdict: "proved", By: "induction"}},
		{proof, Twin{Verdict: "proved", By: "x", Trusts: []string{"x", "y"}}, Twin{Verdict: "proved", Trusts: []string{}}},
	} {
		if c.fits.mismatch(c.result) != nil || c.other.mismatch(c.result) == nil {
			t.Errorf("%+v must fit, and %+v must not", c.fits, c.other)
		}
	}
	for _, cause := range []semantics.Cause{semantics.InternalError, semantics.OutOfTime} {
		if (Twin{Verdict: "unproved"}).mismatch(proofs.Result{Cause: cause}) == nil {
			t.Errorf("a check that did not finish, for cause %v, counts", cause)
		}
	}
}
