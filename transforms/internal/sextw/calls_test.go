package sextw_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/ir/mir"
	"github.com/assay-tv/assay/transforms/internal/sextw"
)

const callThenExtend = `--- |
  declare %s @g()
  declare i64 @f()
...
---
name: f
body: |
  PseudoCALL target-flags(riscv-call) @g, csr_ilp32d_lp64d, implicit-def dead $x1, implicit-def $x10
  ADJCALLSTACKUP 0, 0, implicit-def dead $x2, implicit $x2
  %%0:gpr = COPY $x10
  %%1:gpr = ADDIW %%0, 0
  $x10 = COPY %%1
  PseudoRET implicit $x10
`

func TestResultsOfCalls(t *testing.T) {
	for result, kept := range map[string]bool{"signext i32": false, "zeroext i16": false, "zeroext i32": true, "i32": true, "signext i33": true} {
		m, err := mir.Parse(&ir.Source{Text: fmt.Sprintf(callThenExtend, result)})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Contains(sextw.Run(m).String(), "ADDIW"); got != kept {
			t.Errorf("after a call that returns %s, the sext.w is kept: %t, want %t", result, got, kept)
		}
	}
}
