// Campaign mutates the pairs of manifests, and reports each mutant that assay wrongly proves.
//
//	make tools
//	bin/tools/campaign [flags] cases.tsv...
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"time"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/tools/mutation"
	"github.com/assay-tv/assay/tools/mutation/llvmir"
	"github.com/assay-tv/assay/tools/mutation/mirmutants"
	"github.com/assay-tv/assay/tools/mutation/silmutants"
)

func languages() map[assay.Language]mutation.Language {
	return map[assay.Language]mutation.Language{assay.LLVM: llvmir.Language{}, assay.MIR: &mirmutants.Language{}, assay.SIL: silmutants.Language{}}
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "campaign:", err)
		os.Exit(1)
	}
}

func run() error {
	c := mutation.Campaign{Languages: languages()}
	flag.Uint64Var(&c.Seed, "seed", 1, "the seed")
	flag.IntVar(&c.PerCase, "per-case", 10, "the most mutants of one pair")
	flag.IntVar(&c.Limit, "mutants", 0, "stop after about this many mutants")
	flag.DurationVar(&c.Timeout, "timeout", time.Second, "time for one check")
	flag.StringVar(&c.SecondSolver, "cross-check", "cvc5", "`program` of the second solver, or nothing")
	flag.BoolVar(&c.Teeth, "teeth", false, "execute refuted mutants too, to see how many the executor catches")
	flag.BoolVar(&c.Ladder, "ladder", false, "also decide everything with each step of the prover off")
	only := flag.String("only", "", "only the cases whose names match this `regexp`")
	dir := flag.String("save-dir", "bin/mutants", "`folder` for misses")
	saveAll := flag.Bool("save-all", false, "save every mutant, not only the misses")
	verbose := flag.Bool("v", false, "list each mutant")
	flag.Parse()

	cases, err := readCases(flag.Args(), *only)
	if err != nil {
		return err
	}
	rand.New(rand.NewPCG(c.Seed, 0)).Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	var unsaved error
	c.Observe = func(t mutation.Trial) {
		if *verbose {
			fmt.Printf("%s %s [%d runs] %s\n", t.ID(), t, t.Run.Compared, cmp.Or(t.Run.Difference, t.Result.Reason))
		}
		if *saveAll && unsaved == nil {
			unsaved = t.Save(*dir)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	report, err := c.Run(ctx, slices.Values(cases))
	fmt.Print(report)
	for _, miss := range report.Misses {
		err = errors.Join(err, miss.Save(*dir))
	}
	if len(report.Misses) > 0 {
		err = errors.Join(err, fmt.Errorf("%d misses are in %s", len(report.Misses), *dir))
	}
	return errors.Join(err, unsaved)
}

func readCases(manifests []string, only string) (cases []mutation.Case, err error) {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return nil, err
	}
	for _, path := range manifests {
		more, err := mutation.ReadManifest(path)
		if err != nil {
			return nil, err
		}
		cases = append(cases, slices.DeleteFunc(more, func(c mutation.Case) bool { return !pattern.MatchString(c.Name) })...)
	}
	if len(cases) == 0 {
		return nil, errors.New("no cases: name some manifests")
	}
	return cases, nil
}
