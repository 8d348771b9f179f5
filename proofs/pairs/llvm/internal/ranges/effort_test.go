package ranges

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/llvmtest"
	"github.com/assay-tv/assay/ir/llvm"
)

func TestTheAnalysisGivesUpOnTooManyGuards(t *testing.T) {
	analyse := func(guards int) Module {
		var text strings.Builder
		text.WriteString("define void @f(i32 %x, i32 %y) {\n")
		for i := range guards {
			fmt.Fprintf(&text, "%%c%d = icmp ne i32 %%x, %%y\nbr i1 %%c%[1]d, label %%b%[1]d, label %%end\nb%[1]d:\n", i)
		}
		text.WriteString("ret void\nend:\nret void\n}\n")
		return Analyse(llvmtest.Verified(t, text.String()), Calls{
			Callee:      func(*llvm.Instr) *llvm.Function { return nil },
			AreAllKnown: func(*llvm.Function) bool { return false },
		})
	}
	if analyse(20) == nil {
		t.Error("a small function has no facts")
	}
	if analyse(2000) != nil {
		t.Error("the analysis did not give up")
	}
}
