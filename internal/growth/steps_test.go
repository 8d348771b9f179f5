package growth

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/driver"
	"github.com/assay-tv/assay/internal/testtool"
)

// BenchmarkSteps measures getting the steps of clang -O2, the compiler included and the proofs not.
// Each size has four times the functions of the last, and should cost about four times as much.
func BenchmarkSteps(b *testing.B) {
	for _, shape := range []struct{ name, piece string }{
		{"apart", "int f%[1]d(int x, int y) { int t = x + %[1]d; if (y > %[2]d) t ^= y; return t * 2; }\n"},
		{"inlined", "static int h%[1]d(int x) { return x + %[2]d; }\nint f%[1]d(int x, int y) { return h%[1]d(x) ^ y; }\n"},
		{"chain", "__attribute__((noinline)) int f%[1]d(int x, int y) { return f%[2]d(x + %[1]d, x) ^ y; }\n"},
		{"shared", "int f%[1]d(int x, int y) { count += x; return f0(x, y + %[2]d); }\n"},
	} {
		for _, functions := range []int{400, 1600, 6400} {
			b.Run(fmt.Sprintf("%s/x%d", shape.name, functions), func(b *testing.B) {
				var program strings.Builder
				program.WriteString("static int count;\n__attribute__((noinline)) int f0(int x, int y) { return x * y + count; }\n")
				for i := 1; i < functions; i++ {
					fmt.Fprintf(&program, shape.piece, i, i-1)
				}
				countSteps(b, "int f(int x) { return x; }") // builds the plugin, if it must
				steps := 0
				measure(b, func() { steps = countSteps(b, program.String()) })
				b.ReportMetric(float64(steps), "steps")
			})
		}
	}
}

func countSteps(b *testing.B, program string) (steps int) {
	clang := driver.Compiler{
		Args:   []string{testtool.Path(b, "clang-22"), "-O2", "-S", "-emit-llvm", "-o", "-", "-x", "c", "-"},
		Stdin:  strings.NewReader(program),
		Advise: func(advice string) { testtool.Missing(b, advice) },
	}
	_, err := clang.Steps(b.Context(), func(s driver.Step) bool {
		if steps++; s.Err != nil {
			b.Error(s.Err)
		}
		return true
	})
	if err != nil {
		b.Fatal(err)
	}
	return steps
}
