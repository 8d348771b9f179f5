package symbols

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// anonymous matches the name that NameAnonGlobalPass gives to an unnamed symbol, as it does in every run of rustc.
const anonymous = `@anon\.[-\w$.]+`

var (
	// numbered matches a reference such as @3. It matches strings and comments too, so that those are passed over.
	numbered = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"[^"]*"|;.*|@\d+|` + anonymous) })
	// unnamedDefinition matches a variable, an alias or a function that has a number in place of a name.
	unnamedDefinition = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^(@\d+) = .*|^declare [^@\n]*(@\d+)\(.*|^define [^@\n]*(@\d+)\((?:.*\} *$|(?s:.*?)^\})`)
	})
	// anonymousDefinition matches a variable that has such a name, and that no other module can refer to.
	anonymousDefinition = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(` + anonymous + `) = (?:private|internal) .*`) })
	// unstable matches the numbers that change when something else in the module does.
	unstable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[@#!]\d+|` + anonymous) })
)

// Renumber returns the text of a target module in which each unnamed symbol has the number that it
// had in the source. LLVM prints them as @0, @1 and so on, so when @0 is deleted, @1 becomes @0.
// A private variable that was given a name such as @anon.1f2e.0 gets its number back too.
//
// Which symbol is which is a guess, from their order and their text. A number is no part of what a
// module means, so a wrong guess cannot lead to a proof.
func Renumber(source, target string) string {
	if !strings.Contains(source, "@0") || !strings.Contains(target, "@0") && !strings.Contains(target, "@anon.") {
		return target
	}
	names := map[string]string{}
	before, after := unnamedIn(source), unnamedIn(target)
	if len(after) == 0 {
		align(before, newlyNamed(source, target), names)
	}
	align(before, after, names)
	for _, s := range after {
		if names[s.ref] == "" {
			names[s.ref] = freshName(s.ref, source, target)
		}
	}
	return rename(target, names)
}

func rename(module string, names map[string]string) string {
	return numbered().ReplaceAllStringFunc(module, func(match string) string {
		if name, ok := names[match]; ok {
			return name
		}
		return match
	})
}

// unnamed is a symbol that has only a number.
type unnamed struct {
	ref string
	// likeness holds what is compared, from the most telling on: its text, its first line and its kind.
	likeness []string
}

func unnamedIn(module string) (all []unnamed) {
	for _, m := range unnamedDefinition().FindAllStringSubmatch(module, -1) {
		text := unstable().ReplaceAllString(m[0], "")
		header, _, _ := strings.Cut(text, "\n")
		all = append(all, unnamed{m[1] + m[2] + m[3], []string{text, header, m[0][:1]}})
	}
	return all
}

// newlyNamed returns the local variables of the target that may be unnamed ones of the source.
func newlyNamed(source, target string) (all []unnamed) {
	old := map[string]bool{}
	for _, name := range numbered().FindAllString(source, -1) {
		old[name] = true
	}
	for _, m := range anonymousDefinition().FindAllStringSubmatch(target, -1) {
		if text := unstable().ReplaceAllString(m[0], ""); !old[m[1]] {
			all = append(all, unnamed{m[1], []string{text, text, "@"}})
		}
	}
	return all
}

// align gives symbols of the target the numbers of those in the source. It pairs those that
// are most alike in order, and then each stretch that is left by the next likeness.
func align(before, after []unnamed, names map[string]string) {
	if len(before) == 0 || len(after) == 0 || len(before[0].likeness) == 0 {
		return
	}
	keys := func(all []unnamed) (first []string, rest []unnamed) {
		for _, s := range all {
			first, rest = append(first, s.likeness[0]), append(rest, unnamed{s.ref, s.likeness[1:]})
		}
		return first, rest
	}
	from, before := keys(before)
	to, after := keys(after)
	i, j := 0, 0
	end := lcs.Diff{Start: len(from), End: len(from), ReplStart: len(to), ReplEnd: len(to)}
	for _, d := range append(lcs.DiffLines(from, to), end) {
		for ; i < d.Start; i, j = i+1, j+1 {
			names[after[j].ref] = before[i].ref
		}
		align(before[d.Start:d.End], after[d.ReplStart:d.ReplEnd], names)
		i, j = d.End, d.ReplEnd
	}
}

// freshName names a new symbol, whose number may be taken by another.
func freshName(ref, source, target string) string {
	name := fmt.Sprintf("@unnamed.%s.", ref[1:])
	for strings.Contains(source, name) || strings.Contains(target, name) {
		name += "."
	}
	return name
}
