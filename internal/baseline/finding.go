package baseline

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/proofs"
)

// Finding is a result, or something that was not checked, in the terms of a baseline.
// Its File is still a path from the working folder.
type Finding struct {
	report.Entry
	language assay.Language
	unit     string // the name by which the first release knew the file
	// plainKind is the kind that a refutation would have without its known issue. An entry of that kind covers it too.
	plainKind string
	// answers are the questions that the finding settles, of which Question is one.
	answers []string
	// recorded says that the finding would fail the run, and so belongs in an updated baseline.
	recorded bool
	// inconclusive says that the run could not tell what is wrong, so older entries may still be right.
	inconclusive bool
}

// OfResult returns the finding for a result.
func OfResult(r *report.Result) Finding {
	kind := kindOf(r.Reason)
	if r.Symbol {
		kind += " (symbol)"
	}
	answers, plainKind := answersOf(r), kind
	if r.KnownIssue != "" {
		// The same reason may later stand for another bug, which this entry must not cover.
		kind = "known issue " + r.KnownIssue
	}
	return Finding{
		Entry:    report.Entry{File: r.File, Input: r.Input, Function: r.Function, Pass: r.Pass, Question: answers[0], Verdict: r.Verdict, Kind: cmp.Or(kind, "any"), Reason: r.Reason},
		language: assay.Language(r.Language), unit: cmp.Or(r.Unit, r.File), recorded: r.Known, inconclusive: r.NoSolver || ranOutOfTime(r.Verdict, r.Reason),
		answers: answers, plainKind: plainKind,
	}
}

// answersOf returns the questions that a result settles. Only a proof settles more than one.
func answersOf(r *report.Result) []string {
	if r.Question == report.Validity {
		return []string{string(report.Validity)}
	}
	question := ""
	suffix, isSource := strings.CutPrefix(asInJSON(r.Function), "src")
	if target := asInJSON(r.TargetFunction); target != "" && !(isSource && target == "tgt"+suffix) {
		question = "against @" + target
	}
	switch converse := strings.TrimSpace(question + " with sides exchanged"); {
	case r.Reversed:
		return []string{converse}
	case r.Question == report.Equivalence && r.Verdict == report.Proved:
		return []string{question, converse}
	}
	return []string{question}
}

// OfUnchecked returns the finding for something that was not checked.
func OfUnchecked(u *report.Unchecked) Finding {
	return Finding{
		Entry: report.Entry{File: u.File, Input: u.Input, Function: u.Function, Pass: u.Pass, Verdict: report.NotChecked, Kind: u.Reason},
		unit:  u.File, recorded: u.Known, answers: []string{""},
	}
}

func findingsOf(r *report.Report) (all []Finding) {
	for i := range r.Results {
		all = append(all, OfResult(&r.Results[i]))
	}
	for i := range r.Unchecked {
		all = append(all, OfUnchecked(&r.Unchecked[i]))
	}
	return all
}

func ranOutOfTime(v report.Verdict, reason string) bool {
	return v == report.Unknown && reason == proofs.OutOfTime().Reason
}

// varying matches the names of values and registers, and numbers.
var varying = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[%$]("[^"]*"|[-\w$.]+)|@\d+|-?\b\d\w*`) })

// kindOf returns the first clause of a reason, without what an edit or another counterexample may change.
// "loop %5 in @f was checked for 3 iterations only; ..." gives "loop _ in @f was checked for _ iteration only".
func kindOf(reason string) string {
	reason, _, _ = strings.Cut(strings.ToValidUTF8(reason, "\uFFFD"), "; ")
	reason, _, _ = strings.Cut(reason, ": ")
	return strings.ReplaceAll(varying().ReplaceAllString(reason, "_"), "iterations", "iteration")
}

// sameKind reports whether an entry stands for this kind of failure.
func (f Finding) sameKind(e report.Entry) bool {
	switch {
	case e.Kind != "":
		// A search that once ran out of time may get as far as its bound.
		alike := e.Verdict == f.Verdict && (e.Kind == f.Kind || e.Kind == f.plainKind)
		return e.Question == f.Question && (alike || f.Verdict == report.Bounded && ranOutOfTime(e.Verdict, e.Reason))
	case f.Verdict == report.Refuted:
		// One wrong release in SIL breaks several rules, and the first release often named another of them.
		return e.Verdict == report.Refuted && (e.Reason == "" || f.language == assay.SIL || kindOf(e.Reason) == kindOf(f.Reason))
	case f.Verdict == report.NotChecked:
		return e.Verdict == report.NotChecked
	}
	// An entry of the first release covers every way to stay undecided.
	return true
}
