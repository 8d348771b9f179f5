package driver

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/child"
	"github.com/assay-tv/assay/internal/report"
)

// crate is a command line of rustc, taken apart.
type crate struct {
	Compiler
	at      int // the options start here in Args
	options []rustOption
}

// rustOption is an option in one spelling: "--codegen=opt_level=2" has the name "-C opt-level" and the value "2".
// The source file has no name.
type rustOption struct {
	name, value string
	words       []string // as it was written
}

// rustValued are the options of rustc that take a value, which may be the next argument.
const rustValued = " -A -C -D -F -L -W -Z -l -o --allow --cap-lints --cfg --check-cfg --codegen --color --crate-name --crate-type --deny " +
	"--diagnostic-width --edition --emit --env-set --error-format --explain --extern --forbid --force-warn --json --out-dir --print " +
	"--remap-path-prefix --remap-path-scope --sysroot --target --warn "

func (c Compiler) crate(at int) crate {
	k := crate{Compiler: c, at: at}
	takesValue := func(name string) bool { return strings.Contains(rustValued, " "+name+" ") }
	for args := c.rustArguments(at); len(args) > 0; {
		arg, used := args[0], 1
		o := rustOption{name: arg}
		switch {
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			o = rustOption{value: arg}
		case takesValue(arg) && len(args) > 1:
			o.value, used = args[1], 2
		case takesValue(arg[:2]):
			o.name, o.value = arg[:2], arg[2:]
		default:
			o.name, o.value, _ = strings.Cut(arg, "=")
		}
		switch o.name {
		case "-O":
			o.name, o.value = "-C opt-level", "3"
		case "-C", "--codegen":
			key, value, _ := strings.Cut(o.value, "=")
			o.name, o.value = "-C "+strings.ReplaceAll(key, "_", "-"), value
		}
		o.words, args = args[:used], args[used:]
		k.options = append(k.options, o)
	}
	return k
}

// rustArguments puts the lines of each @FILE in its place.
func (c Compiler) rustArguments(at int) (args []string) {
	for _, arg := range c.Args[at:] {
		text, ok := c.responseFile(arg)
		if !ok {
			args = append(args, arg)
		}
		for line := range strings.Lines(text) {
			args = append(args, strings.TrimRight(line, "\r\n"))
		}
	}
	return args
}

// last returns the value of an option that a later one overrides.
func (k crate) last(name string) (value string, given bool) {
	for _, o := range slices.Backward(k.options) {
		if o.name == name {
			return o.value, true
		}
	}
	return "", false
}

// emits returns the kinds of output that are asked for, without their paths.
func (k crate) emits() (kinds []string) {
	for _, o := range k.options {
		if o.name == "--emit" {
			for item := range strings.SplitSeq(o.value, ",") {
				kind, _, _ := strings.Cut(item, "=")
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

// makesCode reports whether rustc gets as far as LLVM. It does not when cargo asks it about itself, or under "cargo check".
func (k crate) makesCode() bool {
	informs := func(o rustOption) bool {
		if o.name == "--print" {
			return !hasAnyPrefix(o.value, "native-static-libs", "link-args")
		}
		return slices.Contains([]string{"-V", "-vV", "-Vv", "--version", "-h", "--help", "--explain", "-C help"}, o.name)
	}
	isCode := func(kind string) bool { return kind != "metadata" && kind != "dep-info" && kind != "mir" }
	_, hasSource := k.last("")
	return hasSource && !slices.ContainsFunc(k.options, informs) && (k.emits() == nil || slices.ContainsFunc(k.emits(), isCode))
}

func (k crate) plan() (p Plan) {
	source, _ := k.last("")
	switch level, given := k.last("-C opt-level"); {
	case !k.makesCode():
	case !given || level == "0":
		p.leaveOut(k.unit(source), NotOptimised)
	default:
		p.add(k.Compiler, source, k.writingTo("").Args, k.writingTo)
		if output, ok := k.last("-o"); ok {
			p.Outputs = []string{output}
		}
	}
	return p
}

// writingTo returns the command with all its files in another folder. It keeps the kinds of output, and
// whether the build is incremental, because both decide how rustc divides the crate into units.
func (k crate) writingTo(folder string) Compiler {
	args := append(slices.Clone(k.Args[:k.at]), "--out-dir", folder)
	for _, o := range k.options {
		switch o.name {
		case "--out-dir", "--emit", "--print":
		case "-o":
			args = append(args, "-o", filepath.Join(folder, filepath.Base(o.value)))
		case "-C incremental":
			args = append(args, "-C", "incremental="+filepath.Join(folder, "incremental"))
		default:
			args = append(args, o.words...)
		}
	}
	if kinds := k.emits(); kinds != nil {
		args = append(args, "--emit="+strings.Join(kinds, ","))
	}
	c := k.Compiler
	c.Args = args
	return c
}

// follow puts each step under the crate's source file, since rustc names a module after a hash. It is
// to be called before rustc starts. When rustc has ended, finish names what its log could not show.
func (k crate) follow(yield func(Step) bool, hidesBackEnd bool) (follower func(Step) bool, finish func()) {
	source, _ := k.last("")
	cache, isIncremental := k.last("-C incremental")
	cached, _ := os.ReadDir(k.path(cache)) // a folder that is missing holds nothing to reuse
	modules, open := map[string]bool{}, true
	follower = func(s Step) bool {
		if s.Pair.Source.Module() != nil {
			modules[s.Unit.Name] = true
		}
		if s.Unit.Path = source; report.IsStream(source) {
			s.Unit = Unit{Name: report.StandardInput, Content: Digest(s.Unit.Name)}
		}
		open = yield(s)
		return open
	}
	return follower, func() {
		unit := Compiler{}.unit(source)
		if open && hidesBackEnd {
			open = yield(Step{Unit: unit, Skipped: otherTargetByCrate, Aside: true})
		}
		if open && isIncremental && len(cached) > 0 {
			open = yield(Step{Unit: unit, Skipped: "units that rustc may have taken from its incremental cache"})
		}
		// Unless it is told otherwise, rustc runs ThinLTO on the units of one crate.
		lto, given := k.last("-C lto")
		if open && (given || len(modules) > 1) && !slices.Contains([]string{"off", "no", "n", "false"}, lto) {
			yield(Step{Unit: unit, Skipped: "what rustc does between passes to join its units for LTO", Aside: true})
		}
	}
}

// oneUnitAtATime keeps the threads of rustc from printing into each other's dumps, and leaves the code as it is.
// rustc takes a token from make's job server for each thread but the first, so it is given a job server that has none.
func oneUnitAtATime(cmd *child.Cmd) (release func(), err error) {
	take, give, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = []*os.File{take, give}
	cmd.Env = append(cmd.Environ(), "CARGO_MAKEFLAGS=-j --jobserver-fds=3,4 --jobserver-auth=3,4")
	return func() {
		take.Close()
		give.Close()
	}, nil
}
