package assay_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/assay-tv/assay"
)

func Example() {
	m, err := assay.Parse("pair.ll", []byte(`
define i8 @src(i8 noundef %x) {
  %r = add i8 %x, 1
  ret i8 %r
}
define i8 @tgt(i8 noundef %x) {
  %r = add nsw i8 %x, 1
  ret i8 %r
}`))
	if err != nil {
		log.Fatal(err)
	}
	checker, err := assay.NewChecker(assay.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer checker.Close()

	r := checker.Check(context.Background(), assay.PairsIn(m)[0])
	input := r.Counterexample.Inputs[0]
	fmt.Println(r.Verdict, "when", input.Name, "is", input.Value)
	// Output: refuted when %x is 127
}

func ExampleChecker_CheckAll() {
	before, _ := assay.Parse("before.ll", []byte(`
define i8 @one() {
  %r = sub i8 3, 2
  ret i8 %r
}
define i8 @two() { ret i8 2 }`))
	after, _ := assay.Parse("after.ll", []byte(`
define i8 @one() { ret i8 1 }
define i8 @two() { ret i8 3 }`))
	pairs, err := assay.Pairs(before, after)
	if err != nil {
		log.Fatal(err)
	}
	checker, _ := assay.NewChecker(assay.Options{Jobs: 2})
	defer checker.Close()

	for r := range checker.CheckAll(context.Background(), slices.Values(pairs)) {
		fmt.Println(r.Pair.Source.Name(), r.Verdict)
	}
	// Output:
	// one proved
	// two refuted
}

func ExampleChecker_Run() {
	m, _ := assay.Parse("divide.ll", []byte(`
define i8 @divide(i8 %x, i8 %y) {
  %q = sdiv i8 %x, %y
  ret i8 %q
}`))
	checker, _ := assay.NewChecker(assay.Options{})
	defer checker.Close()

	for _, divisor := range []string{"2", "0"} {
		trace, err := checker.Run(context.Background(), m.Functions()[0], "-7", divisor)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(trace.Outcome)
	}
	// Output:
	// returns i8 -3
	// undefined behaviour: division by zero
}

func ExampleParse() {
	_, err := assay.Parse("typo.ll", []byte("define i8 @f() {\n  ret i8 %missing\n}"))
	fmt.Println(err)
	// Output: typo.ll:2:10: %missing is not defined
}
