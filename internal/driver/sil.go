package driver

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// silSteps follows functions through the dumps of swiftc. A dump holds one
// function, so each step gets a module made of SILGen's declarations and of
// each callee's attributes and effects as they were last dumped.
type silSteps struct {
	*sink
	prelude   string
	functions map[string]string // the last text of each
	before    dump
	// waiting are the steps that made a thunk, by the new function whose body has yet to be dumped.
	waiting []silStep
}

// otherSwiftPasses stands for those that are not printed.
const otherSwiftPasses = "(others)"

type silStep struct {
	before, after dump
	name, awaited string
	callees       string
}

func newSILSteps(out *sink, declarations string) *silSteps {
	s := &silSteps{sink: out, functions: map[string]string{}}
	var prelude strings.Builder
	name := ""
	for line := range strings.Lines(declarations) {
		if strings.HasPrefix(line, "sil ") {
			name = silName(line)
			s.functions[name] = ""
		}
		switch {
		case name != "":
			if s.functions[name] += line; line[0] == '}' || strings.HasPrefix(line, "sil ") && !strings.HasSuffix(strings.TrimSpace(line), "{") {
				name = ""
			}
		case !hasAnyPrefix(line, "\n", "//", "sil_stage "):
			prelude.WriteString(line)
		}
	}
	s.prelude = "sil_stage canonical\n" + prelude.String() + "\n"
	return s
}

var (
	silHeader    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^sil (?:[^\n]*? )?@([^\s:]+) :`) })
	silReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`function_ref @([^\s:]+) : ([^\n]*)`) })
)

func silName(text string) string {
	if m := silHeader().FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

// silCode is the blocks of a function, without comments.
func silCode(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if hasAnyPrefix(line, "bb", "  ") && !strings.HasPrefix(line, "  //") {
			if !strings.Contains(line, "string_literal") {
				line, _, _ = strings.Cut(line, " // ")
			}
			out.WriteString(strings.TrimSpace(line) + "\n")
		}
	}
	return out.String()
}

func (s *silSteps) add(d dump) {
	name := silName(d.text)
	if name == "" {
		return
	}
	before, known := s.before, silCode(s.functions[name])
	s.functions[name], s.before, s.contents.Functions[name] = d.text, d, true
	s.waiting = slices.DeleteFunc(s.waiting, func(step silStep) bool {
		if step.awaited == name {
			s.release(step, d.text)
		}
		return step.awaited == name
	})
	switch code := silCode(d.text); {
	case code == known:
		return
	case d.when != afterPass:
		s.skip(otherSwiftPasses, name, "changes by the SIL passes that assay does not read")
		return
	case before.when != beforePass || before.pass != d.pass || silName(before.text) != name:
		s.skip(d.pass, name, "steps whose input the log does not show")
		return
	}
	step := silStep{before: before, after: d, name: name}
	if d.pass == "function-signature-opts" {
		for _, m := range silReference().FindAllStringSubmatch(d.text, -1) {
			if !strings.Contains(before.text, m[0]) && s.functions[m[1]] == "" {
				step.awaited = m[1]
			}
		}
	}
	if step.callees = s.declare(before.text+d.text, name, step.awaited); step.awaited != "" {
		s.waiting = append(s.waiting, step)
	} else {
		s.release(step, "")
	}
}

// release emits a step. The target's module also gets the function that the pass added.
func (s *silSteps) release(step silStep, added string) {
	common := s.prelude + step.callees
	s.pair(step.after.pass, step.name, s.snapshot(step.before, common+step.before.text), s.snapshot(step.after, common+added+"\n"+step.after.text))
}

// declare returns declarations of the functions that some code names, but for the given ones.
func (s *silSteps) declare(code string, except ...string) string {
	var out strings.Builder
	for _, m := range silReference().FindAllStringSubmatch(code, -1) {
		if slices.Contains(except, m[1]) {
			continue
		}
		except = append(except, m[1])
		signature, _, _ := strings.Cut(m[2], " // ")
		out.WriteString(silDeclaration(cmp.Or(s.functions[m[1]], "sil @"+m[1]+" : "+signature)) + "\n")
	}
	return out.String()
}

// silDeclaration keeps a function's header and its effect list.
func silDeclaration(text string) string {
	var header, effects string
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "sil ") {
			header = strings.TrimSuffix(strings.TrimSpace(line), " {")
		} else if line[0] == '[' {
			effects += line
		}
	}
	if effects == "" {
		return header + "\n"
	}
	return header + " {\n" + effects + "}\n"
}

func (s *silSteps) finish() {
	for _, step := range s.waiting {
		s.skip(step.after.pass, step.name, "thunks whose new callee the log does not show")
	}
}
