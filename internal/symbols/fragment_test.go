package symbols_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/llvmtest"
	"github.com/assay-tv/assay/internal/symbols"
	"github.com/assay-tv/assay/internal/twins"
)

var (
	groupLine  = regexp.MustCompile(`(?m)^attributes (#\d+) = (.*)\n`)
	definition = regexp.MustCompile(`(?m)^define (?s:.*?)^\}\n|^.+\n`)
	symbolName = regexp.MustCompile(`^(?:define [^@]*|declare [^@]*)?(@"[^"]*"|@[-\w$.]+)`)
)

// changesBetween returns a module, and what the plugin would write to make another of it. It is false if the plugin would write all of that.
func changesBetween(source, target *assay.Module) (module, changes string, ok bool) {
	var groups []string
	var parts [2][]string
	for i, m := range []*assay.Module{source, target} {
		text, numbers := m.String(), map[string]string{}
		for _, line := range groupLine.FindAllStringSubmatch(text, -1) {
			if !slices.Contains(groups, line[2]) {
				groups = append(groups, line[2])
			}
			numbers[line[1]] = "#1" + strings.Repeat("0", slices.Index(groups, line[2]))
		}
		text = regexp.MustCompile(`#\d+`).ReplaceAllStringFunc(text, func(group string) string { return numbers[group] })
		parts[i] = definition.FindAllString(text, -1)
	}
	var order [2][]string
	for i := range parts {
		for _, part := range parts[i] {
			if name := symbolName.FindStringSubmatch(part); name != nil {
				order[i] = append(order[i], name[1])
			} else if part[0] != 'a' && !slices.Contains(parts[1-i], part) {
				return "", "", false
			}
			if i == 1 && !slices.Contains(parts[0], part) {
				changes += part
			}
		}
	}
	for _, name := range order[0] {
		if !slices.Contains(order[1], name) {
			changes += "; deleted " + name + "\n"
		}
	}
	module = strings.Join(parts[0], "")
	return module, changes, len(groups) < 9 && !strings.Contains(module, "@0")
}

// Whatever a fragment leaves out, it must not let a wrong target through. Each twin that must not be proved is made a change to a
// table. If its fragment lacks anything and is proved all the same, the changed functions must be proved in the whole module too.
func TestNoFragmentOfAWrongTwinIsProved(t *testing.T) {
	checker, err := assay.NewChecker(assay.Options{Timeout: 2 * time.Second, WholeModule: true})
	if err != nil {
		t.Fatal(err)
	}
	defer checker.Close()
	// verdict returns the first result that is no proof, among the symbols and the functions that the change concerns.
	verdict := func(change *symbols.Change, before, after string) assay.Verdict {
		source, sourceErr := assay.Parse("before.ll", []byte(before))
		target, targetErr := assay.Parse("after.ll", []byte(after))
		if sourceErr != nil || targetErr != nil {
			t.Fatalf("%v, %v in\n%s\n%s", sourceErr, targetErr, before, after)
		}
		concerned, _ := change.Symbols()
		pairs, _ := assay.Pairs(source, target)
		for _, pair := range pairs {
			if pair.Source.IsSymbol() || slices.Contains(concerned, "@"+pair.Source.Name()) {
				if r := checker.Check(t.Context(), pair); r.Verdict != assay.Proved {
					return r.Verdict
				}
			}
		}
		return assay.Proved
	}
	checked := 0
	all := slices.Concat(twins.Read(t, "../../semantics/llvm/testdata/twins/*", "whole-module"), twins.Read(t, "testdata/fragments.twins"))
	for _, c := range all {
		for _, w := range c.Twins {
			source, sourceErr := assay.Parse("source.ll", []byte(llvmtest.Unfold(w.Source)))
			target, targetErr := assay.Parse("target.ll", []byte(llvmtest.Unfold(w.Target)))
			if sourceErr != nil || targetErr != nil || len(source.Functions()) < 2 && !strings.Contains(w.Source, "internal") {
				continue
			}
			isOwn := c.File == "fragments.twins"
			module, changes, ok := changesBetween(source, target)
			if !isOwn && (!ok || w.Verdict == "proved") {
				continue
			}
			change := symbols.NewTable(module).Apply(changes)
			wholeBefore, wholeAfter := change.Before.String(), change.After.String()
			before, after, ok := change.Fragment(false)
			if isOwn {
				whole, part := verdict(change, wholeBefore, wholeAfter), verdict(change, before, after)
				if want := w.Verdict == "proved"; !ok || want != (whole == assay.Proved) || want != (part == assay.Proved) {
					t.Errorf("%s\n\tthe module is %v and the fragment %v:\n%s\n%s", w.Line, whole, part, before, after)
				}
			} else if ok && before != wholeBefore {
				checked++
				if verdict(change, before, after) == assay.Proved && verdict(change, wholeBefore, wholeAfter) != assay.Proved {
					t.Errorf("%s\n\tis proved in the fragment\n%s\n%s", w.Line, before, after)
				}
			}
		}
	}
	if t.Logf("%d twins have a fragment", checked); checked < 100 {
		t.Error("that is too few")
	}
}

func TestAVersionOutlivesLaterChanges(t *testing.T) {
	const header, f, g = "; ModuleID = 'm'\nmodule asm \"nop\"\nmodule asm \"nop\"\n", "declare void @f()\n", "@g = global ptr @f\n"
	table := symbols.NewTable(header + g + f)
	first := table.Apply("@g = global ptr null\n; deleted @f\n")
	second := table.Apply("!7 = !{}\n@g = global i8 0, !note !7\n")
	for version, want := range map[*symbols.Version]string{
		&first.Before: header + g + f,
		&first.After:  header + "@g = global ptr null\n",
		&second.After: header + "@g = global i8 0, !note !7\n!7 = !{}\n",
	} {
		if got := version.String(); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

// The search for cycles remembers where it has been, and must forget that when a callee changes.
func TestACycleThatAnEarlierChangeClosedIsFound(t *testing.T) {
	function := func(name, attrs, code string) string {
		return "define void @" + name + "() " + attrs + "{\n" + code + "  ret void\n}\n"
	}
	calls := func(name string) string { return "  call void @" + name + "()\n" }
	table := symbols.NewTable(function("f", "", calls("g")) + function("g", "", calls("h")) + function("h", "", ""))
	if _, after, _ := table.Apply(function("f", "nounwind ", calls("g"))).Fragment(false); strings.Contains(after, "@h") {
		t.Errorf("with no cycle, the fragment is\n%s", after)
	}
	table.Apply(function("h", "", calls("f")))
	if _, after, _ := table.Apply(function("f", "willreturn ", calls("g"))).Fragment(false); strings.Contains(after, "prologue") {
		t.Errorf("with a cycle, the fragment is\n%s", after)
	}
}
