// Command bench measures assay on whole compilations and on the corpora, and Alive2 beside it on those.
// docs/performance.md describes the method; `make bench` runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/assay-tv/assay/internal/parallel"
)

type settings struct {
	assay, aliveTV string
	root, disputed string
	corpora        []string
	builds         string
	only           []string
	out, reuse     string
	limit          time.Duration
	every, jobs    int
}

func main() {
	var s settings
	pflag.StringVar(&s.assay, "assay", "bin/assay", "the binary to measure")
	pflag.StringVar(&s.aliveTV, "alive-tv", os.Getenv("ALIVE_TV"), "Alive2's alive-tv, to measure beside it")
	pflag.StringVar(&s.root, "root", "../shared/corpus", "the folder of corpora, each with a cases.tsv")
	pflag.StringSliceVar(&s.corpora, "corpus", nil, "only these corpora")
	pflag.StringVar(&s.builds, "builds", "testdata/builds/builds.tsv", "the table of whole compilations")
	pflag.StringSliceVar(&s.only, "build", nil, "only these compilations")
	pflag.StringVar(&s.disputed, "disputed", "testdata/disputed.tsv", "the labels that are known to be wrong")
	pflag.StringVar(&s.out, "out", "bin/bench", "the folder for samples.json and the plots")
	pflag.StringVar(&s.reuse, "reuse", "", "take Alive2's samples from this samples.json of the same machine")
	pflag.DurationVar(&s.limit, "timeout", 5*time.Second, "for each function, or each query of Alive2")
	pflag.IntVar(&s.every, "every", 1, "take every Nth file")
	pflag.IntVar(&s.jobs, "jobs", 1, "processes at once")
	pflag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := s.benchAll(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// benchAll measures the builds and the corpora, or those of them that are named.
func (s settings) benchAll(ctx context.Context) error {
	if s.every < 1 || s.jobs < 1 {
		return errors.New("--every and --jobs must be at least 1")
	}
	if len(s.only) > 0 || len(s.corpora) == 0 {
		if err := s.benchBuilds(ctx, os.Stdout); err != nil {
			return err
		}
	}
	if _, err := os.Stat(s.root); len(s.corpora) == 0 && (len(s.only) > 0 || errors.Is(err, os.ErrNotExist)) {
		fmt.Fprintf(os.Stderr, "The corpora in %s are not measured.\n", s.root)
		return nil
	}
	return s.bench(ctx)
}

func (s settings) bench(ctx context.Context) error {
	corpora, err := readCorpora(s.root, s.corpora, s.disputed, s.every)
	if err != nil {
		return err
	}
	var earlier, all []series
	if s.reuse != "" {
		if earlier, err = loadSeries(s.reuse); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(s.out, 0o777); err != nil {
		return err
	}
	for _, c := range corpora {
		first := len(all)
		for _, config := range s.configurations(c) {
			i := slices.IndexFunc(earlier, func(e series) bool { return e.configuration == config })
			if config.Tool == alive2 && i >= 0 {
				all = append(all, earlier[i])
			} else if config.Tool == assay || s.aliveTV != "" {
				measured, err := s.measure(ctx, c, config)
				if err != nil {
					return err
				}
				all = append(all, measured)
			}
			if err := saveSeries(filepath.Join(s.out, "samples.json"), all); err != nil {
				return err
			}
		}
		if err := savePlot(filepath.Join(s.out, c.name+".svg"), all[first:]); err != nil {
			return err
		}
	}
	printTotals(os.Stdout, all)
	printRatios(os.Stdout, all)
	return nil
}

// configurations lists the ways to run a corpus. Undef inputs are also turned off where there is a peer to compare with.
func (s settings) configurations(c corpus) []configuration {
	base := configuration{Corpus: c.name, Tool: assay, Undef: true, Limit: s.limit, Every: s.every}
	if !c.isLLVM() || s.aliveTV == "" && s.reuse == "" {
		return []configuration{base}
	}
	var all []configuration
	for _, base.Undef = range []bool{true, false} {
		for _, base.Tool = range []tool{assay, alive2} {
			all = append(all, base)
		}
	}
	return all
}

func (s settings) measure(ctx context.Context, c corpus, config configuration) (series, error) {
	fmt.Fprintf(os.Stderr, "%s: %s, %d files\n", c.name, config.label(), len(c.jobs))
	type finished struct {
		job job
		run run
		err error
	}
	start := func(ctx context.Context, j job) finished {
		// No process outlives the limit many times over for each of its functions.
		ctx, cancel := context.WithTimeout(ctx, time.Minute+10*s.limit*time.Duration(len(j.cases)))
		defer cancel()
		program, runTool := s.assay, runAssay
		if config.Tool == alive2 {
			program, runTool = s.aliveTV, runAlive2
		}
		r, err := runTool(ctx, program, j, config)
		return finished{j, r, err}
	}
	result := series{configuration: config}
	for f := range parallel.Map(ctx, s.jobs, slices.Values(c.jobs), start) {
		if f.err != nil {
			return series{}, f.err
		}
		result.add(f.job, f.run)
	}
	return result, ctx.Err()
}
