// Realcode mutates real steps of clang, llc or swiftc, and builds and runs each mutant that assay proves.
//
//	make tools
//	bin/tools/realcode [flags] programs|machine|swift
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"time"

	"github.com/assay-tv/assay/tools/mutation/machine"
	"github.com/assay-tv/assay/tools/mutation/oracle"
	"github.com/assay-tv/assay/tools/mutation/programs"
	"github.com/assay-tv/assay/tools/mutation/swiftsteps"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "realcode:", err)
		os.Exit(1)
	}
}

func run() error {
	var c oracle.Campaign
	flag.Uint64Var(&c.Seed, "seed", 1, "the seed")
	flag.IntVar(&c.Mutants, "mutants", 1000, "stop after about this many mutants")
	flag.IntVar(&c.Steps, "steps", 0, "stop after this many steps")
	flag.IntVar(&c.PerStep, "per-step", 20, "the most mutants of one step")
	flag.DurationVar(&c.Timeout, "timeout", 500*time.Millisecond, "time for one check")
	flag.IntVar(&c.Jobs, "jobs", 1, "how many steps are worked on at once")
	flag.BoolVar(&c.JudgeRefuted, "teeth", false, "build and run refuted mutants too, to see how many the oracle catches")
	only := flag.String("only", "", "only the programs or functions whose names match this `regexp`")
	saveDir := flag.String("save-dir", "bin/mutants", "`folder` for misses")
	flag.Parse()

	pattern, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	chosen := map[string]oracle.Oracle{
		"programs": programs.Oracle{Only: pattern}, "machine": machine.Oracle{Only: pattern}, "swift": swiftsteps.Oracle{Only: pattern},
	}[flag.Arg(0)]
	if chosen == nil || flag.NArg() > 1 {
		return errors.New(`after the flags, name one oracle: "programs", "machine" or "swift"`)
	}
	scratch, err := os.MkdirTemp("", "realcode")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	var unsaved error
	c.OnMiss = func(t oracle.Trial) {
		fmt.Println("MISS", t.ID(), t)
		unsaved = errors.Join(unsaved, t.Save(*saveDir))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	report, err := c.Run(ctx, chosen, scratch)
	fmt.Print(report)
	if len(report.Misses) > 0 {
		err = errors.Join(err, fmt.Errorf("%d misses are in %s", len(report.Misses), *saveDir))
	}
	return errors.Join(err, unsaved)
}
