package repro

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/symbols"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/semantics"
)

//go:embed driver.c.txt
var mirDriver string

// reach is how far from address 0 the driver has memory.
const reach = 1 << 20

// At -O0 llc runs no pass that could make the change again, or hide it.
const mirScript = `llc=${LLC:-$(RELEASESecho llc)}
clang=${CLANG:-$(command -v clang-22 || echo clang)}
for side in source target; do
  "$llc" -O0 -mtriple=riscv64 -mattr=+m,+d,+v -target-abi=lp64d -start-after=finalize-isel -filetype=obj $side-only.mir -o $side.o
  "$clang" --target=riscv64-linux-gnu -march=rv64gcv -mno-relax -O0 -ffreestanding -nostdlib -static -fuse-ld=lld $side-main.c $side.o -o $side
  printf '%s: ' $side
  qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0,vlen=VLEN,rvv_ta_all_1s=true,rvv_ma_all_1s=true ./$side
done
`

func mirProgram(pair assay.Pair, c *semantics.Counterexample) (*program, error) {
	state := c.Machine
	switch {
	case c.Target.Undefined:
		return nil, errors.New("the difference is the use of an undefined value, which a run need not show")
	case state == nil || state.VLEN < 128:
		return nil, errors.New("the counterexample has a VLEN that qemu lacks")
	case state.Differs.Bits == 0:
		return nil, errors.New("the difference is not in a value that the function leaves behind")
	}
	p := &program{files: map[string]string{}, needs: "llc, clang, lld and qemu-riscv64"}
	for side, f := range map[string]assay.Function{"source": pair.Source, "target": pair.Target} {
		m, err := mir.Parse(f.Module().Source())
		if err != nil {
			return nil, err
		}
		if p.files[side+"-main.c"], err = driverFor(m, f.Name(), state); err != nil {
			return nil, err
		}
		p.files[side+"-only.mir"] = symbols.ExtractMIR(m, f.Name()).String()
		if side == "target" {
			releases := ""
			for r := m.Newest; r >= m.Oldest; r-- {
				releases += fmt.Sprintf("command -v llc-%d || ", r)
			}
			p.script = strings.NewReplacer("RELEASES", releases, "VLEN", fmt.Sprint(state.VLEN)).Replace(mirScript)
		}
	}
	if strings.Contains(c.Target.Outcome, "undefined") || strings.Contains(c.Target.Outcome, "?") {
		p.caveat = "The target's value is undefined, so a run may give the source's by chance."
	}
	return p, nil
}

func driverFor(m *mir.Module, name string, state *semantics.Machine) (string, error) {
	if !regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.$]*$`).MatchString(name) {
		return "", errors.New("the function's name is no plain symbol")
	}
	var input strings.Builder
	for _, register := range slices.Sorted(maps.Keys(state.Registers)) {
		to, err := variableOf(register)
		if bytes := state.Registers[register]; err == nil {
			fmt.Fprintf(&input, "  copy(%s, %s, %d);\n", to, cString(bytes), len(bytes))
		}
	}
	if len(state.Memory) > 0 {
		if err := setMemory(&input, pointerArguments(m, name), state.Memory); err != nil {
			return "", err
		}
	}
	differs := fmt.Sprintf("memory + %d", int64(state.Differs.Address))
	if register := state.Differs.Register; register != "" {
		var err error
		if differs, err = variableOf(register); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("#define FUNCTION %q\n#define VLEN %d\n#define REACH %d\n#define DIFFERS %s, %d, %d\n\n%s", name, state.VLEN, reach,
		differs, state.Differs.Offset, state.Differs.Bits, strings.Replace(mirDriver, "INPUT", input.String(), 1)), nil
}

// variableOf returns the address at which the driver keeps a register.
func variableOf(register string) (string, error) {
	if register == "$frm" {
		return "&frm", nil
	}
	if parts := regexp.MustCompile(`^\$([xfv])(\d+)`).FindStringSubmatch(register); parts != nil {
		if n, _ := strconv.Atoi(parts[2]); parts[1] == "v" || n >= 10 && n <= 17 {
			return fmt.Sprintf("&%s[%d]", parts[1], n), nil
		}
	}
	return "", fmt.Errorf("%s is no register for results", register)
}

func cString(bytes []byte) string {
	var out strings.Builder
	for _, b := range bytes {
		fmt.Fprintf(&out, `\x%02x`, b)
	}
	return `"` + out.String() + `"`
}

// pointerArguments returns the numbers of the x registers in which pointers arrive.
func pointerArguments(m *mir.Module, name string) []int {
	if m.IR == nil || m.IR.Func(name) == nil {
		return nil
	}
	var registers []int
	next := 10
	for _, p := range m.IR.Func(name).Params {
		if p.Typ.IsPointer() && next <= 17 {
			registers = append(registers, next)
		}
		if p.Typ.IsPointer() || p.Typ.IsInt() {
			next++
		}
	}
	return registers
}

// setMemory moves the pointers into the arena, and fills in the bytes that the runs reach.
func setMemory(input *strings.Builder, pointers []int, memory map[uint64]byte) error {
	if len(pointers) == 0 {
		return errors.New("the function reaches memory, but its IR names no pointer argument")
	}
	for _, n := range pointers {
		fmt.Fprintf(input, "  x[%d] += (word)memory;\n", n)
	}
	for _, address := range slices.Sorted(maps.Keys(memory)) {
		if at := int64(address); at < -reach || at >= reach {
			return errors.New("the counterexample's addresses lie too far apart")
		} else if memory[address] != 0 {
			fmt.Fprintf(input, "  memory[%d] = %#x;\n", at, memory[address])
		}
	}
	return nil
}
