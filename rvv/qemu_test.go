package rvv

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/ir/mir/pseudo"
	"github.com/assay-tv/assay/smt"
)

var (
	seed   = flag.Uint64("seed", 1, "seed of the random tests")
	rounds = flag.Int("rounds", 4, "random inputs for each instruction and VLEN under qemu")
)

func run(t *testing.T, input []byte, command ...string) []byte {
	t.Helper()
	testtool.Path(t, command[0])
	var complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%.2000s", command[0], err, &complaints)
	}
	return output
}

// TestSemanticsAgainstQEMU runs every form that qemu 7.2 has, and compares each
// bit that the model defines, and fflags. At one VLEN qemu fills agnostic lanes
// with ones, which shows a lane that the model wrongly takes to be kept.
func TestSemanticsAgainstQEMU(t *testing.T) {
	run(t, nil, "qemu-riscv64", "--version")
	run(t, nil, "ld.lld-22", "--version")
	rng := rand.New(rand.NewPCG(*seed, 0))
	missing := regexp.MustCompile(`_RTZ_|^V(ANDN|RO[LR]|C[LT]Z|CPOP_V|BREV|REV8|WSLL)`)
	probes := append(vectorProbes(rng, func(f pseudo.Form) bool { return !missing.MatchString(f.Name) }), slices.Concat(scalarProbes(), segmentProbes())...)
	module, program := compile(t, probes)
	for _, vlen := range []int{128, 256} {
		var input []byte
		for i, p := range probes {
			for range *rounds {
				input = append(input, p.randomBlock(rng, i, vlen)...)
			}
		}
		cpu := fmt.Sprintf("rv64,v=true,Zfh=true,vext_spec=v1.0,vlen=%d,rvv_ta_all_1s=%t,rvv_ma_all_1s=%[2]t", vlen, vlen == 128)
		if !bytes.Contains(run(t, nil, "qemu-riscv64", "--version"), []byte("version 7.")) {
			cpu = strings.Replace(cpu, "Zfh=true", "zfh=true,zvfh=true", 1)
		}
		output := run(t, input, "qemu-riscv64", "-cpu", cpu, program)
		if len(output) != len(input) {
			t.Fatalf("qemu answered %d of %d requests", len(output)/blockSize, len(input)/blockSize)
		}
		for i, p := range probes {
			from, to := i**rounds*blockSize, (i+1)**rounds*blockSize
			if err := p.compare(t, module, module.Functions[i], vlen, input[from:to], output[from:to]); err != nil {
				t.Errorf("%s, VLEN %d: %v", p.name, vlen, err)
			}
		}
	}
	t.Logf("%d instructions, %d inputs each", len(probes), 2**rounds)
}

func compile(t *testing.T, probes []*probe) (*mir.Module, string) {
	var text, table strings.Builder
	var names []string
	for i, p := range probes {
		p.Line("PseudoRET")
		names = append(names, fmt.Sprint("f", i))
		text.WriteString(p.Text(names[i]))
		fmt.Fprintf(&table, "void %s(void *);\n", names[i])
	}
	fmt.Fprintf(&table, "void (*const functions[])(void *) = {%s};\n", strings.Join(names, ", "))
	module, err := mir.Parse(&ir.Source{Name: "probes.mir", Text: text.String()})
	if err != nil {
		t.Fatal(err)
	}
	object, program := filepath.Join(t.TempDir(), "probes.o"), filepath.Join(t.TempDir(), "probes")
	run(t, []byte(text.String()), "llc-22", "-x", "mir", "-O0", "-mtriple=riscv64", "-mattr=+m,+d,+v,+zfh,+zvfh,+zba,+zbb,+zbs", "-target-abi=lp64d",
		"-start-after=finalize-isel", "-filetype=obj", "-o", object)
	driver, err := os.ReadFile("testdata/driver.c")
	if err != nil {
		t.Fatal(err)
	}
	run(t, append(driver, table.String()...), "clang-22", "--target=riscv64-linux-gnu", "-march=rv64gc", "-mno-relax", "-O1", "-ffreestanding", "-nostdlib",
		"-static", "-fuse-ld=lld", object, "-x", "c", "-", "-o", program)
	return module, program
}

func (p *probe) randomBlock(rng *rand.Rand, function, vlen int) []byte {
	block := binary.LittleEndian.AppendUint64(nil, uint64(function))
	for len(block) < blockSize {
		block = binary.LittleEndian.AppendUint64(block, rng.Uint64())
	}
	for _, fill := range p.fills {
		fill(rng, block, vlen)
	}
	return block
}

// compare evaluates the terms that a counterexample would be replayed on, for each block of the input.
func (p *probe) compare(t *testing.T, module *mir.Module, f *mir.Function, vlen int, input, output []byte) (err error) {
	defer catch(&err)
	const base = 1 << 20
	w := newWorld(smt.NewBuilder(t.Context()), module.Signature(f), Options{}, vlen)
	w.entry[10].datum = w.defined(w.BV(64, base))
	m := newMachine(w, newSide(module, module, f), nil)
	m.poisons = true // so that every bit that may differ is marked
	m.run(0)
	var offsets []int
	parts := []*smt.Term{w.ZExt(m.fflags.bits, 8), w.Ite(m.doubt, w.BV(8, 1<<overflow|1<<underflow), w.BV(8, 0))}
	for _, check := range p.checks {
		for at, end := check(vlen); at < end; at++ {
			b := w.byteAfter(m.accesses, w.BV(64, uint64(base+at)))
			offsets, parts = append(offsets, at), append(parts, b.bits, w.holesOf(b))
		}
	}
	program := smt.Compile(w.Concat(parts...))
	for block := range slices.Chunk(input, blockSize) {
		got := program.Run(func(_ int, args []smt.Value) smt.Value {
			if len(args) == 0 { // the faulting byte and frm
				return smt.Uint(0)
			}
			return smt.Uint(uint64(block[(args[0].Uint64()-base)%blockSize]))
		}).Big().FillBytes(make([]byte, len(parts)))
		if (got[0]^output[0])&^got[1] != 0 {
			return fmt.Errorf("fflags is %#x here and %#x under qemu", got[0], output[0])
		}
		for i, at := range offsets {
			if bits, holes := got[2+2*i], got[3+2*i]; (bits^output[at])&^holes != 0 || p.total && holes != 0 {
				return fmt.Errorf("byte %d of the results is %#x here, with bits %#x undefined, and %#x under qemu", i, bits, holes, output[at])
			}
		}
		output = output[blockSize:]
	}
	return nil
}
