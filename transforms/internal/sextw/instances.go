package sextw

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/assay-tv/assay/transforms/rule"
)

// frame is a function in which %0 and %1 are any values and %2 and %3 are
// extended arguments. A body leaves its result in %9.
const frame = `--- |
  define i64 @f(i64 %%a, i64 %%b, i32 signext %%c, i16 zeroext %%d) {
    ret i64 0
  }
...
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $x10, $x11, $x12, $x13
    %%0:gpr = COPY $x10
    %%1:gpr = COPY $x11
    %%2:gpr = COPY $x12
    %%3:gpr = COPY $x13
    %s
    $x10 = COPY %%9
    PseudoRET implicit $x10
...
`

// each returns the pattern with every opcode of the lists in place of "OP".
func each(pattern string, lists ...string) []string {
	var out []string
	for opcode := range strings.FieldsSeq(strings.Join(lists, " ")) {
		out = append(out, strings.ReplaceAll(pattern, "OP", opcode))
	}
	return out
}

// group is a body, whose lines are separated by "; ", with the pieces that can stand in place of its "*".
type group struct {
	body   string
	pieces []string
}

func fill(body string, pieces ...[]string) group { return group{body, slices.Concat(pieces...)} }

func instances(groups ...group) rule.Instances {
	return func(wanted func(string) bool) iter.Seq[rule.Instance] {
		return func(yield func(rule.Instance) bool) {
			for _, g := range groups {
				for _, piece := range g.pieces {
					body := strings.NewReplacer("; bb.", "\n  bb.", "; ", "\n    ", "*", piece).Replace(g.body)
					if form, _, _ := strings.Cut(piece, " "); wanted(form) && !yield(rule.Instance{Form: form, Text: fmt.Sprintf(frame, body)}) {
						return
					}
				}
			}
		}
	}
}

const inLoop = "PseudoBR %bb.1; bb.1:; %4:gpr = PHI %2, %bb.0, %5, %bb.1; %5:gpr = *; BLT %5, %1, %bb.1; bb.2:; %9:gpr = ADDIW %5, 0"

func producerInstances() rule.Instances {
	return instances(
		fill("%5:gpr = *; %9:gpr = ADDIW %5, 0",
			each("OP %0, %1", wordBinary, smallBinary, preserving),
			each("OP %0, 5", wordImmediate, "SLTI SLTIU ANDI"),
			each("OP %0", wordUnary, smallUnary, "COPY"),
			each("OP %0, 0", smallLoads, "LWU"),
			each("OP %2, %3", preserving),
			each("OP %2, -7", "ANDI ORI XORI"),
			[]string{"LUI 524288", "ADDI $x0, -9", "ORI %0, -1", "SRAI %0, 32", "SRAI %2, 1", "SRLI %0, 33", "SRLI %0, 32", "COPY %2", "COPY %3"},
		),
		fill("%4:fpr32 = FLW %0, 0; %6:fpr64 = FLD %1, 0; %5:gpr = nofpexcept *; %9:gpr = ADDIW %5, 0",
			each("OP %4, 1", "FCVT_W_S FCVT_WU_S"), each("OP %6, 1", "FCVT_W_D FCVT_WU_D"), each("OP %4", "FMV_X_W"),
			each("OP %4, %4", "FEQ_S FLT_S FLE_S"), each("OP %6, %6", "FEQ_D FLT_D FLE_D"),
		),
		fill(inLoop, each("OP %4, %3", preserving)),
	)
}

func userInstances() rule.Instances {
	const sext = "%5:gpr = ADDIW %0, 0; "
	return instances(
		fill(sext+"%9:gpr = *",
			each("OP %5, %5", wordBinary, "ADD SLT"),
			each("OP %5, 5", wordImmediate, "ANDI"),
			each("OP %5", wordUnary),
			each("OP %1, %5", "SLL SRL SRA"),
			[]string{"SLLI %5, 32", "SLLI %5, 31", "ADD_UW %5, %1"},
		),
		fill(sext+"%6:gpr = *; %9:gpr = ADDW %6, %1",
			each("OP %5, %1", lowFromLow),
			each("OP %5, 7", "ADDI ORI XORI SLLI SRLI"),
			[]string{"COPY %5", "ANDI %5, -7"},
		),
		fill(sext+"*; %9:gpr = COPY %1", each("OP %5, %1, 0", smallStores, "SD")),
		fill(sext+"%6:fpr32 = nofpexcept *; %9:gpr = FMV_X_W %6", each("OP %5, 0", "FCVT_S_W FCVT_S_WU"), each("OP %5", "FMV_W_X")),
		fill(sext+"%6:fpr64 = *; %9:gpr = FMV_X_D %6", each("OP %5, 0", "FCVT_D_W FCVT_D_WU")),
	)
}

func narrowInstances() rule.Instances {
	producers := append(each("OP %0, %1", "ADD SUB MUL"), "ADDI %0, 9", "SLLI %0, 31", "LWU %0, 0")
	return instances(
		fill("%5:gpr = *; %9:gpr = ADDIW %5, 0", producers),
		fill("%5:gpr = *; %6:gpr = XOR %5, %2; %9:gpr = ADDIW %6, 0", producers),
		fill("%5:gpr = *; %6:gpr = XOR %5, %1; %9:gpr = ADDIW %6, 0", producers),
		fill("%5:gpr = *; SD %5, %1, 0; %9:gpr = ADDIW %5, 0", producers),
	)
}
