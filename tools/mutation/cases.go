package mutation

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay-tv/assay"
)

// CasesOf returns the pairs of functions of two modules, or the @src and @tgt pairs of one that is given twice.
func CasesOf(name string, source, target *assay.Module, o assay.Options) (cases []Case, err error) {
	pairs := assay.PairsIn(source)
	if source != target {
		if pairs, err = assay.Pairs(source, target); err != nil {
			return nil, err
		}
	}
	for _, pair := range pairs {
		if !pair.Source.IsSymbol() {
			cases = append(cases, Case{name + ":" + pair.Source.Name(), pair, o})
		}
	}
	return cases, nil
}

// ReadManifest returns the cases of a table whose first columns are a source file, a target
// file or "-", a function or "*", and flags of "assay check" or "-". Its first line is a heading.
// Rows whose files assay cannot parse are left out.
func ReadManifest(path string) (cases []Case, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	modules := map[string]*assay.Module{}
	load := func(name string) *assay.Module {
		if _, tried := modules[name]; !tried {
			var failure error
			if modules[name], failure = assay.Load(filepath.Join(filepath.Dir(path), name)); os.IsNotExist(failure) {
				err = failure
			}
		}
		return modules[name]
	}
	for i, line := range strings.Split(strings.TrimSpace(string(data)), "\n")[1:] {
		row := strings.Split(line, "\t")
		if len(row) < 4 {
			return nil, fmt.Errorf("%s:%d: want four columns or more", path, i+2)
		}
		if row[1] == "-" {
			row[1] = row[0]
		}
		source, target := load(row[0]), load(row[1])
		o, badFlag := parseOptions(row[3])
		if err := cmp.Or(err, badFlag); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+2, err)
		} else if source == nil || target == nil {
			continue
		}
		all, err := CasesOf(filepath.Join(filepath.Base(filepath.Dir(path)), row[1]), source, target, o)
		if err != nil {
			return nil, err
		}
		for _, c := range all {
			if row[2] == "*" || row[2] == c.Pair.Source.Name() {
				cases = append(cases, c)
			}
		}
	}
	return cases, nil
}

func parseOptions(args string) (o assay.Options, err error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntVar(&o.SrcUnroll, "unroll", 0, "")
	flags.BoolVar(&o.NoUndefInput, "disable-undef-input", false, "")
	flags.BoolVar(&o.NoPoisonInput, "disable-poison-input", false, "")
	flags.BoolVar(&o.WholeModule, "whole-module", false, "")
	lifetimes := flags.String("lifetimes", "", "")
	err = flags.Parse(strings.Fields(args))
	if o.TgtUnroll = o.SrcUnroll; *lifetimes == "all" {
		o.Lifetimes = assay.AllLifetimes
	}
	return o, err
}
