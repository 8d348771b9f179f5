package driver

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// The driver of clang is asked what a command does: with -### it prints the programs that it would run, and runs none.
// That settles response files, configuration files, -x, the last -O and several sources, and gives each output one spelling.

func (c Compiler) clangPlan(ctx context.Context, at int) (p Plan, err error) {
	if slices.Contains(c.Args, "-###") {
		return p, nil
	}
	commands, err := c.clangCommands(ctx, at)
	if err != nil {
		return p, err
	}
	for _, args := range commands {
		output := valueOf(args, "-o")
		if output != "" && output != "-" {
			p.Outputs = append(p.Outputs, output)
		}
		at := slices.Index(args, "-cc1")
		if at < 0 {
			if args[1] != "-cc1as" && output != "" && optimisesWhenLinking(c.gnuArguments()) {
				p.leaveOut(c.unit(output), "passes that the linker runs for -flto")
			}
			continue
		}
		switch source := args[len(args)-1]; {
		case !slices.ContainsFunc(args, isCodeAction):
		case !optimises(args):
			p.leaveOut(c.unit(source), NotOptimised)
		default:
			p.add(c, source, withOutputsIn("", args), func(folder string) Compiler { return c.frontEnd(withOutputsIn(folder, args)) })
		}
	}
	return p, nil
}

// frontEnd returns a command of "clang -cc1", with the settings of the command that would run it.
func (c Compiler) frontEnd(args []string) Compiler {
	// The binary behind a wrapper may have any name.
	if c.Tool, c.Args = Detect, args; !c.IsKnown() {
		c.Tool = Clang
	}
	return c
}

// clangCommands returns the commands that clang would run. Each has a program and at least one argument.
func (c Compiler) clangCommands(ctx context.Context, at int) (commands [][]string, err error) {
	if c.Args[at-1] == "-cc1" {
		return [][]string{c.gnuArguments()}, nil
	}
	// Response files are left to clang, unless they may hold an option that has to go.
	args := c.Args
	if plain := c.gnuArguments(); len(withoutDriverFiles(plain)) < len(plain) {
		args = withoutDriverFiles(plain)
	}
	var printed strings.Builder
	cmd := c.command(ctx, slices.Insert(slices.Clone(args), at, "-###"))
	cmd.Stdin, cmd.Stderr = nil, &printed
	if err := cmd.Run(); err != nil {
		return nil, &Failure{c.Args[0], err, printed.String()}
	}
	// A command is indented and quoted. It goes on over several lines if an argument holds a line break.
	pending := ""
	for line := range strings.Lines(printed.String()) {
		if pending == "" && !strings.HasPrefix(line, ` "`) {
			continue
		}
		pending += line
		if words, err := shellquote.Split(pending); err == nil {
			if pending = ""; len(words) > 1 {
				commands = append(commands, words)
			}
		}
	}
	if pending != "" || len(commands) == 0 && len(likelySources(c.gnuArguments())) > 0 && !slices.ContainsFunc(c.Args, asksAboutClang) {
		return nil, &Failure{c.Args[0], errors.New("it does not say under -### what it would run"), printed.String()}
	}
	return commands, nil
}

// asksAboutClang reports whether an option has the driver print something and stop, even if it is given a source.
func asksAboutClang(arg string) bool {
	return hasAnyPrefix(arg, "-print-", "--print-", "-dumpversion", "-dumpmachine", "-ccc-print-", "-help", "--help")
}

// withoutDriverFiles drops -MJ, whose file the driver deletes even under -###, and the
// options that divide a compilation into several commands, which hand files to each other.
func withoutDriverFiles(args []string) (kept []string) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "-MJ", arg == "-gen-cdb-fragment-path":
			i++
		case !hasAnyPrefix(arg, "-MJ", "-save-temps", "--save-temps", "-no-integrated-cpp", "--no-integrated-cpp"):
			kept = append(kept, arg)
		}
	}
	return kept
}

// gnuArguments puts the words of each @FILE in its place.
func (c Compiler) gnuArguments() []string {
	read := map[string]bool{} // a file may name itself
	var expand func(args []string) []string
	expand = func(args []string) (plain []string) {
		for _, arg := range args {
			text, isFile := c.responseFile(arg)
			if words, err := shellquote.Split(strings.ReplaceAll(text, "\r\n", "\n")); isFile && err == nil && !read[arg] {
				read[arg] = true
				plain = append(plain, expand(words)...)
			} else {
				plain = append(plain, arg)
			}
		}
		return plain
	}
	return expand(c.Args)
}

func isCodeAction(arg string) bool {
	return slices.Contains([]string{"-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc", "-emit-llvm-only", "-emit-codegen-only"}, arg)
}

// optimises reports whether a command of "clang -cc1" runs the optimiser.
func optimises(args []string) bool {
	level := "-O0"
	for _, arg := range args {
		if slices.Contains([]string{"-O", "-O0", "-O1", "-O2", "-O3", "-O4", "-Os", "-Oz", "-Og", "-Ofast"}, arg) {
			level = arg
		}
	}
	return level != "-O0" && !slices.Contains(args, "-disable-llvm-passes") && !slices.Contains(args, "-disable-llvm-optzns")
}

func valueOf(args []string, option string) string {
	if i := slices.Index(args, option); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}

// withOutputsIn moves each file that a command of "clang -cc1" writes into a folder.
func withOutputsIn(folder string, args []string) []string {
	outputs := []string{
		"-o", "-dependency-file", "-dependency-dot", "-header-include-file", "-split-dwarf-output", "-serialize-diagnostic-file",
		"-diagnostic-log-file", "-opt-record-file", "-stack-usage-file", "-coverage-notes-file", "-ftime-trace", "-stats-file",
		"-fmodule-output", "-fthin-link-bitcode", "-module-dependency-dir",
	}
	args = slices.Clone(args)
	for i := 1; i < len(args); i++ {
		name, _, isJoined := strings.Cut(args[i], "=")
		moved := filepath.Join(folder, "output"+name)
		switch {
		case !slices.Contains(outputs, name):
		case isJoined:
			args[i] = name + "=" + moved
		case i+1 < len(args) && name != "-ftime-trace" && name != "-fmodule-output": // these two may stand alone
			i++
			args[i] = moved
		}
	}
	if !slices.Contains(args, "-o") {
		args = append(args, "-o", filepath.Join(folder, "output"))
	}
	return args
}
