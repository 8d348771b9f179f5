package mirmutants

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
)

//go:embed driver.c.txt
var driverSource []byte

// command returns what a program prints. Its error holds the program's complaints.
func command(ctx context.Context, input []byte, words ...string) ([]byte, error) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", words[0], err, &complaints)
	}
	return output, nil
}

// llc is the compiler of a release.
type llc mir.Release

func (c llc) String() string { return fmt.Sprint("llc-", int(c)) }

// compiler returns the installed llc that is nearest to a release, and no older.
func compiler(release mir.Release) (c llc, err error) {
	for c = llc(release); ; c++ {
		if _, err = exec.LookPath(c.String()); err == nil || c >= llc(mir.NewestRelease) {
			return c, err
		}
	}
}

// prepare returns a copy of a function of some release that c can compile, and that shows what it leaves undefined.
func (c llc) prepare(f *mir.Function, release mir.Release) *mir.Function {
	f = clone(f)
	for r, class := range f.Classes { // later releases keep more operands out of v0
		if group, isVector := pseudo.GroupOf(class); isVector && class == group.Class() {
			f.Classes[r] = class + "nov0"
		}
	}
	if addJunk(f, release); c >= 21 {
		nameMasks(f, release)
	}
	return f
}

// nameMasks copies each mask operand $v0 to a virtual register. From 21 on, llc accepts $v0 there, and miscompiles it.
func nameMasks(f *mir.Function, release mir.Release) {
	for _, b := range f.Blocks {
		for i, in := range slices.Backward(b.Instrs) {
			if v, _ := pseudo.Decode(in, release); v != nil && v.Mask.Reg == "$v0" {
				v.Mask = mir.Use(mir.Reg(fmt.Sprint("%mask", b.Number, "_", i)))
				f.Classes[v.Mask.Reg] = "vmv0"
				v.Store(in)
				b.Instrs = slices.Insert(b.Instrs, i, copyOf("$v0", v.Mask.Reg))
			}
		}
	}
}

func copyOf(from, to mir.Reg) *mir.Instr {
	return &mir.Instr{Opcode: "COPY", Defs: []mir.Operand{mir.Use(to)}, Args: []mir.Operand{mir.Use(from)}}
}

// tiesToIR matches what refers to the embedded IR, and the notes on liveness that a mutation outdates.
var tiesToIR = regexp.MustCompile(`(?m) :: .*$|\b(?:killed|dead) |(\bbb\.\d+)\.[\w.-]+`)

// addJunk makes f read v24 to v31 wherever it leaves a vector undefined.
// Otherwise that vector would be whatever llc left in the register, which may be an argument.
func addJunk(f *mir.Function, release mir.Release) {
	var copies []*mir.Instr
	for _, b := range f.Blocks {
		for _, in := range b.Instrs {
			if len(in.Defs) == 0 {
				continue
			}
			class := f.Classes[in.Defs[0].Reg]
			group, isVector := pseudo.GroupOf(class)
			v, _ := pseudo.Decode(in, release)
			if !isVector || in.Opcode != "IMPLICIT_DEF" && (v == nil || v.Passthru.Reg != mir.NoReg) {
				continue
			}
			junk := mir.Reg(fmt.Sprint("%junk", len(copies)))
			from := mir.Reg(strings.TrimSuffix(fmt.Sprint("$v24m", group.Registers()), "m1"))
			f.Classes[junk] = class
			copies = append(copies, copyOf(from, junk))
			if v == nil {
				in.Opcode, in.Args = "COPY", []mir.Operand{mir.Use(junk)}
			} else {
				in.Args[0] = mir.Use(junk)
			}
		}
	}
	f.Blocks[0].Instrs = append(copies, f.Blocks[0].Instrs...)
}

var entryLabel = regexp.MustCompile(`body: .*\n.*\n`)

// compile returns an object that holds the functions and a table of them.
// At -O0 llc runs no pass that could undo a change. A copy must keep the tail, or it would hide which lanes are agnostic.
func (c llc) compile(ctx context.Context, functions []*mir.Function) ([]byte, error) {
	var ir, table, bodies strings.Builder
	for i, f := range functions {
		fmt.Fprintf(&ir, "  define void @f%d() { ret void }\n", i)
		fmt.Fprintf(&table, "ptr @f%d, ", i)
		text := entryLabel.ReplaceAllString(tiesToIR.ReplaceAllString(f.String(), "$1"), "$0    liveins: $$v24m8\n")
		bodies.WriteString(strings.Replace(text, f.Header("name"), fmt.Sprintf("name: f%d\n", i), 1))
	}
	text := fmt.Appendf(nil, "--- |\n%s  @functions = constant [%d x ptr] [%sptr null]\n...\n%s", &ir, len(functions)+1, &table, &bodies)
	return command(ctx, text, c.String(), "-x", "mir", "-O0", "-mtriple=riscv64", "-mattr=+m,+d,+v,+zvbb", "-target-abi=lp64d",
		"-start-after=finalize-isel", "-riscv-prefer-whole-register-move", "-disable-symbolication", "-filetype=obj", "-o", "-")
}

// compileMost leaves out the targets that llc rejects. It returns the indices of
// the functions in the object, or none if llc rejects the first, which is the source.
func (c llc) compileMost(ctx context.Context, functions []*mir.Function) (object []byte, kept []int) {
	for i := range functions {
		kept = append(kept, i)
	}
	culprit := regexp.MustCompile(`(?:function: +|on function '@)f(\d+)`)
	for functions = slices.Clone(functions); len(kept) > 1 && ctx.Err() == nil; {
		object, err := c.compile(ctx, functions)
		if err == nil {
			return object, kept
		}
		bad := 0
		if m := culprit.FindStringSubmatch(err.Error()); m != nil {
			fmt.Sscan(m[1], &bad)
		} else {
			bad = slices.IndexFunc(functions, func(f *mir.Function) bool {
				_, err := c.compile(ctx, []*mir.Function{f})
				return err != nil
			})
		}
		if bad <= 0 {
			break
		}
		functions, kept = slices.Delete(functions, bad, bad+1), slices.Delete(kept, bad, bad+1)
	}
	return nil, nil
}

func (l *Language) compileDriver(ctx context.Context) (err error) {
	if l.driver == nil {
		l.driver, err = command(ctx, driverSource, "clang-22", "--target=riscv64-linux-gnu", "-march=rv64gcv", "-mno-relax", "-O1",
			"-fno-vectorize", "-fno-slp-vectorize", "-ffreestanding", "-c", "-x", "c", "-", "-o", "-")
	}
	return err
}

// link writes a program into a folder.
func (l *Language) link(ctx context.Context, dir string, object []byte) (program string, err error) {
	program = filepath.Join(dir, "program")
	words := []string{"ld.lld-22", "--threads=1", fmt.Sprintf("--section-start=.arena=%#x", memoryStart-memorySize), "-o", program}
	for i, data := range [][]byte{l.driver, object} {
		path := filepath.Join(dir, fmt.Sprint(i, ".o"))
		if err := os.WriteFile(path, data, 0o666); err != nil {
			return "", err
		}
		words = append(words, path)
	}
	_, err = command(ctx, nil, words...)
	return program, err
}
