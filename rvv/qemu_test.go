package rvv

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"os"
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

// TestSemanticsAgainstQEMU runs every form that qemu 7.2 has, and compares each
// bit that the model defines, and fflags. At one VLEN qemu fills agnostic lanes
// with ones, which shows a lane that the model wrongly takes to be kept.
func TestSemanticsAgainstQEMU(t *testing.T) {
	testtool.Run(t, nil, "qemu-riscv64", "--version")
	testtool.Run(t, nil, "ld.lld-22", "--version")
	rng := rand.New(rand.NewPCG(*seed, 0))
	missing := regexp.MustCompile(`_RTZ_|^V(ANDN|RO[LR]|C[LT]Z|CPOP_V|BREV|REV8|WSLL)`)
	inQEMU := func(f pseudo.Form) bool { return !missing.MatchString(f.Name) }
	probes := slices.Concat(vectorProbes(rng, inQEMU), scalarProbes(), segmentProbes())
	module, program := compile(t, probes)
	for _, vlen := range []int{128, 256} {
		var input []byte
		for i, p := range probes {
			for range *rounds {
				input = append(input, p.randomBlock(rng, i, vlen)...)
			}
		}
		cpu := fmt.Sprintf("rv64,v=true,Zfh=true,vext_spec=v1.0,vlen=%d,rvv_ta_all_1s=%t,rvv_ma_all_1s=%[2]t", vlen, vlen == 128)
		if !bytes.Contains(testtool.Run(t, nil, "qemu-riscv64", "--version"), []byte("version 7.")) {
			cpu = strings.Replace(cpu, "Zfh=true", "zfh=true,zvfh=true", 1)
		}
		output := testtool.Run(t, input, "qemu-riscv64", "-cpu", cpu, program)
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
	testtool.Run(t, []byte(text.String()), "llc-22", "-x", "mir", "-O0", "-mtriple=riscv64",
		"-mattr=+m,+d,+v,+zfh,+zvfh,+zba,+zbb,+zbs", "-target-abi=lp64d",
		"-start-after=finalize-isel", "-filetype=obj", "-o", object)
	driver, err := os.ReadFile("testdata/driver.c")
	if err != nil {
		t.Fatal(err)
	}
	testtool.Run(t, append(driver, table.String()...), "clang-22", "--target=riscv64-linux-gnu", "-march=rv64gc",
		"-mno-relax", "-O1", "-ffreestanding", "-nostdlib",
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
	defer Catch(&err)
	const base = 1 << 20
	w := NewWorld(smt.NewBuilder(t.Context()), module.Signature(f), false, vlen)
	w.entry[10].Datum = w.Defined(w.BV(64, base))
	m := NewMachine(w, NewCode(module, f, module.Newest), nil)
	m.Poisons = true // so that every bit that may differ is marked
	m.Run(0)
	var offsets []int
	parts := []*smt.Term{w.ZExt(m.FFlags.Bits, 8), w.Ite(m.ApproximateFlags, w.BV(8, 1<<overflow|1<<underflow), w.BV(8, 0))}
	for _, check := range p.checks {
		for at, end := check(vlen); at < end; at++ {
			b := w.ByteAfter(m.Accesses, w.BV(64, uint64(base+at)))
			offsets, parts = append(offsets, at), append(parts, b.Bits, w.HolesOf(b))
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
				return fmt.Errorf("byte %d of the results is %#x here, with bits %#x undefined, and %#x under qemu",
					i, bits, holes, output[at])
			}
		}
		output = output[blockSize:]
	}
	return nil
}

// TestFormsThatQEMULacks checks the bit manipulations against math/bits, and truncating conversions against Go's.
func TestFormsThatQEMULacks(t *testing.T) {
	w, rng := NewWorld(smt.NewBuilder(t.Context()), mir.Signature{MinVLEN: 128, MaxVLEN: 128}, false, 0), rand.New(rand.NewPCG(*seed, 3))
	for family, want := range map[string]func(x, y uint32) uint32{
		"VANDN":  func(x, y uint32) uint32 { return x &^ y },
		"VROL":   func(x, y uint32) uint32 { return bits.RotateLeft32(x, int(y%32)) },
		"VROR":   func(x, y uint32) uint32 { return bits.RotateLeft32(x, -int(y%32)) },
		"VCLZ":   func(x, _ uint32) uint32 { return uint32(bits.LeadingZeros32(x)) },
		"VCTZ":   func(x, _ uint32) uint32 { return uint32(bits.TrailingZeros32(x)) },
		"VCPOP":  func(x, _ uint32) uint32 { return uint32(bits.OnesCount32(x)) },
		"VBREV":  func(x, _ uint32) uint32 { return bits.Reverse32(x) },
		"VREV8":  func(x, _ uint32) uint32 { return bits.ReverseBytes32(x) },
		"VBREV8": func(x, _ uint32) uint32 { return bits.ReverseBytes32(bits.Reverse32(x)) },
		"VWSLL":  func(x, y uint32) uint32 { return x & 0xffff << (y % 32) },
	} {
		width := map[bool]int{false: 32, true: 16}[family == "VWSLL"]
		for range 100 {
			x, y := integers(32)(rng, 0), rng.Uint64()
			got, _ := w.integerLane(family, 32, nil, []*smt.Term{w.BV(width, x), w.BV(width, y)}).Uint64()
			if got != uint64(want(uint32(x), uint32(y))) {
				t.Fatalf("%s of %#x and %#x is %#x", family, x, y, got)
			}
		}
	}
	for range 100 {
		x := (rng.Float64() - 0.5) * 100
		got := (&floatUnit{World: w}).lane("VFNCVT_RTZ_X_F", 32, []*smt.Term{w.FConst(smt.Double, x)})
		if got != w.BV(32, uint64(int32(x))) {
			t.Fatalf("%v truncates to %v", x, got)
		}
	}
}
