// Package repro turns a counterexample into files that can go with a bug report.
package repro

import (
	"errors"
	"fmt"
	"strings"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/sil"
	"github.com/assay-tv/assay/semantics"
)

// program shows a difference without assay.
type program struct {
	files  map[string]string
	needs  string // the tools, in words
	caveat string // why a run may fail to show it, if it may
	script string // shell commands that print one line for the source and one for the target
}

// Files returns the contents of a folder, by name: the pair, a README.md and,
// if a run can show the difference, a program with its run.sh. The flags are
// those of assay that the verdict depends on.
func Files(r assay.Result, flags []string) map[string]string {
	if r.Reversed {
		r.Pair.Source, r.Pair.Target, r.Reversed = r.Pair.Target, r.Pair.Source, false
	}
	p, err := programFor(r.Pair, r.Counterexample)
	files := map[string]string{}
	var readme strings.Builder
	fmt.Fprintf(&readme, "# A change that assay refutes\n\n%s\n", codeBlock(report.Text{}.Result(new(report.FromResult(r)))))
	if err != nil {
		fmt.Fprintf(&readme, "## No program\n\nThis folder holds no program, because %v.\n\n", err)
	} else {
		files = p.files
		files["run.sh"] = "#!/bin/sh\n# Needs " + p.needs + ".\nset -e\ncd \"$(dirname \"$0\")\"\n" + p.script
		fmt.Fprintf(&readme, "## Without assay\n\nThis needs %s. It runs both functions on the input above, and prints what each gives.%s\n\n%s\n",
			p.needs, strings.TrimRight(" "+p.caveat, " "), codeBlock("sh run.sh\n"))
	}
	readme.WriteString("## With assay\n\n" + codeBlock(addPair(files, r, flags)))
	files["README.md"] = readme.String()
	return files
}

// programFor says in its error why no run can show the difference.
func programFor(pair assay.Pair, c *semantics.Counterexample) (*program, error) {
	switch pair.Source.Module().Language() {
	case assay.LLVM:
		return llvmProgram(pair, c)
	case assay.MIR:
		return mirProgram(pair, c)
	}
	return nil, errors.New("a difference in reference counts or lifetimes needs callers that assay does not write")
}

// addPair adds the two sides, and returns the commands that check and run them.
func addPair(files map[string]string, r assay.Result, flags []string) string {
	source, target := r.Pair.Source, r.Pair.Target
	extension := source.Module().Language().Extension()
	names := []string{"source" + extension, "target" + extension}
	check := []string{"assay", "check", names[0], names[1]}
	if source.Module() == target.Module() {
		names = []string{"pair" + extension, "pair" + extension}
		check = []string{"assay", "check", names[0]}
	}
	check = append(check, "--src-fn="+source.Name(), "--tgt-fn="+target.Name())
	commands := quote(append(check, flags...)) + "\n"
	args, runs := arguments(source, r.Counterexample)
	for i, f := range []assay.Function{source, target} {
		files[names[i]] = f.Module().Source().Text
		if runs {
			commands += quote(append([]string{"assay", "run", names[i], "--func=" + f.Name(), "--trace"}, args...)) + "\n"
		}
	}
	return commands
}

// arguments returns the inputs as "assay run" takes them, if it runs the language.
func arguments(f assay.Function, c *semantics.Counterexample) (args []string, ok bool) {
	switch f.Module().Language() {
	case assay.LLVM:
		m, _ := llvm.Parse(f.Module().Source())
		count := len(m.Func(f.Name()).Params)
		for _, b := range c.Inputs[:min(count, len(c.Inputs))] {
			args = append(args, b.Value)
		}
	case assay.SIL:
		m, _ := sil.Parse(f.Module().Source())
		function := m.Function(f.Name())
		for _, v := range function.Blocks[0].Args {
			args = append(args, silArgument(function.NameOf(v), c.Inputs))
		}
	default:
		return nil, false
	}
	return args, true
}

// silArgument gives a parameter the case or number that the run branched on, or else leaves it open.
func silArgument(name string, inputs []semantics.Binding) string {
	for _, b := range inputs {
		if b.Name == name && !strings.Contains(b.Value, " ") {
			return b.Value
		}
	}
	return "_"
}

// quote spells a command for a POSIX shell.
func quote(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=./,%+@:"
		quoted[i] = word
		if word == "" || strings.Trim(word, plain) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// codeBlock indents text, which no character in it can undo. A control character is escaped.
func codeBlock(text string) string {
	var out strings.Builder
	for line := range strings.Lines(strings.TrimRight(text, "\n")) {
		out.WriteString(strings.TrimRight("    "+report.Printable(strings.TrimSuffix(line, "\n")), " ") + "\n")
	}
	return out.String()
}
