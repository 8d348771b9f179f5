package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/child"
)

// Tool is a kind of compiler.
type Tool uint8

// The tools. Detect stands for whichever the command names.
const (
	Detect Tool = iota
	Opt
	Clang
	LLC
	Swiftc
	Rustc
)

// ToolNames returns the names of the tools, in the order of their values.
func ToolNames() []string { return []string{"auto", "opt", "clang", "llc", "swiftc", "rustc"} }

// invalidating are the passes that may delete the unit they run on. -print-changed
// then prints nothing, but -print-after does. In LLVM 14 and 16 it does not either,
// and the change shows in what -print-before-changed prints before the next.
const invalidating = "loop-deletion,loop-unroll-full,simple-loop-unswitch,loop-simplifycfg,loop-flatten,loop-unroll-and-jam,inline,argpromotion,coro-split"

// swiftPasses are the passes that bear on ownership, and those that tell the effects and the bodies of callees.
const swiftPasses = "semantic-arc-opts,copy-propagation,copy-to-borrow-optimization,destroy-hoisting,ownership-model-eliminator," +
	"arc-sequence-opts,retain-sinking,release-hoisting,function-signature-opts,release-devirtualizer,compute-side-effects,compute-escape-effects"

// firstInBackEnd is the pass with which the code generator starts.
const firstInBackEnd = "pre-isel-intrinsic-lowering"

// printing returns the flags that make a tool print its IR, and the flag that must precede each.
func (t Tool) printing() (flags []string, lead string) {
	changed := []string{"-print-changed", "-print-before-changed", "-print-module-scope", "-print-after=" + invalidating}
	switch t {
	case Clang:
		return append(changed, "-print-isel-input"), "-mllvm"
	case Rustc:
		for _, flag := range append(changed, "-print-isel-input") {
			flags = append(flags, "llvm-args="+flag)
		}
		return flags, "-C"
	case LLC:
		return []string{"-print-before=" + firstInBackEnd, "-print-after-all", "-print-module-scope"}, ""
	case Swiftc:
		return []string{"-sil-print-around=" + swiftPasses}, "-Xllvm"
	}
	return changed, ""
}

// toolNamed goes by the words of a program's name, as in "riscv64-linux-gnu-clang++-22".
func toolNamed(program string) Tool {
	tools := map[string]Tool{"opt": Opt, "clang": Clang, "llc": LLC, "swiftc": Swiftc, "swift": Swiftc, "rustc": Rustc}
	for _, word := range strings.FieldsFunc(filepath.Base(program), func(r rune) bool { return r < 'a' || r > 'z' }) {
		if t := tools[word]; t != Detect {
			return t
		}
	}
	return Detect
}

// Compiler is a command line that compiles something.
type Compiler struct {
	Tool    Tool
	Args    []string
	Dir     string // the folder in which it runs, if that is not the working one
	Stdin   io.Reader
	MaxDump int // as in a Log
	// PrintAll has every pass print its input and its output, which is all that the legacy pass manager of opt can do.
	PrintAll bool
	// Advise, if it is not nil, lets clang and opt run with the plugin, and is told why if they cannot.
	// A step may then lie in a fragment of its module, so it must be checked by way of [Step.Decide].
	Advise func(advice string)
	// Passes are the words of --pass. By them the plugin picks the passes to show of a back end that assay cannot check.
	Passes []string
	Wants  func(pass, function string) bool // as in a Log
}

// identify returns the tool, and where in Args flags can go. Launchers such as "env" may come first.
func (c Compiler) identify() (Tool, int, error) {
	for i, arg := range c.Args {
		if i > 0 && (c.Tool != Detect || strings.HasPrefix(arg, "-")) {
			break
		}
		tool := cmp.Or(c.Tool, toolNamed(arg))
		if path, err := exec.LookPath(arg); err != nil && i > 0 {
			continue
		} else if target, err := filepath.EvalSymlinks(path); err == nil && path != "" {
			tool = cmp.Or(tool, toolNamed(target))
		}
		if tool == Detect {
			continue
		}
		// These must be the first argument. With "+nightly", rustup picks a toolchain.
		if i+1 < len(c.Args) && (c.Args[i+1] == "-cc1" || c.Args[i+1] == "-frontend" || tool == Rustc && strings.HasPrefix(c.Args[i+1], "+")) {
			i++
		}
		return tool, i + 1, nil
	}
	return Detect, 0, fmt.Errorf("cannot tell whether %s is opt, clang, llc, swiftc or rustc; say which with --compiler", c.Args[0])
}

// Failure is the error of a compiler that did not succeed.
type Failure struct {
	Program  string
	Err      error
	Messages string // what it printed besides IR
}

func (f *Failure) Error() string { return fmt.Sprintf("%s failed: %v", f.Program, f.Err) }

// Steps runs the compiler, and is otherwise like [Log.Steps]. The compiler waits
// while yield does. Its standard output is dropped.
func (c Compiler) Steps(ctx context.Context, yield func(Step) bool) (Contents, error) {
	tool, at, err := c.identify()
	if err != nil {
		return Contents{}, err
	}
	flags := c.flags(ctx, tool, at)
	hasRustPlugin := slices.ContainsFunc(flags, isRustPluginFlag)
	if tool == Rustc {
		var finish func()
		yield, finish = c.crate(at).follow(yield, hasRustPlugin)
		defer finish()
	}
	var messages tail
	log := Log{Name: filepath.Base(c.Args[0]), Messages: &messages, MaxDump: c.MaxDump, Args: WithoutResponseFiles(c.Args), Wants: c.Wants}
	if tool == Swiftc {
		if log.Declarations, err = c.silgen(ctx, at); err != nil {
			return Contents{}, err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := c.command(ctx, slices.Insert(slices.Clone(c.Args), at, flags...))
	cmd.Env = append(cmd.Environ(), passesVariable+"="+strings.Join(c.Passes, "\n"))
	if hasRustPlugin {
		cmd.Env = append(cmd.Env, rustUnstable)
	}
	if tool == Rustc {
		release, err := oneUnitAtATime(cmd)
		if err != nil {
			return Contents{}, err
		}
		defer release()
	}
	pipe, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return Contents{}, err
	}
	// A child of the compiler may outlive it, and would keep the pipe open.
	defer context.AfterFunc(ctx, func() { pipe.Close() })()
	log.Reader = pipe
	contents, err := log.Steps(func(s Step) bool {
		if !yield(s) {
			cancel()
		}
		return ctx.Err() == nil
	})
	stopped := ctx.Err() != nil
	_, isRead := errors.AsType[unfinishedError](err)
	if isRead = isRead || err == nil; !isRead {
		cancel()
	}
	if failure := cmd.Wait(); stopped {
		return contents, nil
	} else if isRead && failure != nil {
		err = &Failure{c.Args[0], failure, string(messages)}
	}
	return contents, err
}

func (c Compiler) command(ctx context.Context, args []string) *child.Cmd {
	cmd := child.Command(ctx, args...)
	cmd.Stdin, cmd.Dir = c.Stdin, c.Dir
	return cmd
}

// missing returns the printing flags that the command lacks: old releases refuse a flag that is given twice.
func (c Compiler) missing(tool Tool) (args []string) {
	flags, lead := tool.printing()
	if c.PrintAll {
		flags = []string{"-print-before-all", "-print-after-all", "-print-module-scope"}
	}
	for _, flag := range flags {
		if slices.Contains(c.Args, flag) || slices.Contains(c.Args, "-"+flag) {
			continue
		}
		if lead != "" {
			args = append(args, lead)
		}
		args = append(args, flag)
	}
	return args
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const keep = 1 << 16
	if *t = append(*t, p...); len(*t) > 2*keep {
		*t = slices.Clone((*t)[len(*t)-keep:])
	}
	return len(p), nil
}

// FindOpt returns the name of the newest opt on the PATH that assay can read, or else of the one without a version.
func FindOpt() (string, error) {
	const newest, oldest = 22, 14
	for release := newest; release >= oldest; release-- {
		if path, err := exec.LookPath(fmt.Sprint("opt-", release)); err == nil {
			return path, nil
		}
	}
	return exec.LookPath("opt")
}

// IsKnown reports whether the command names a tool whose steps can be read.
func (c Compiler) IsKnown() bool {
	_, _, err := c.identify()
	return err == nil
}
