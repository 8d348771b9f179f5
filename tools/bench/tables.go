package main

import (
	"fmt"
	"io"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// printTotals writes a Markdown table with a row for each series.
func printTotals(w io.Writer, all []series) {
	fmt.Fprintln(w, "| Corpus | Tool | Cases | Decided | Against the label | CPU | Median | 99th percentile | Peak memory |")
	fmt.Fprintln(w, "|---|---|--:|--:|--:|--:|--:|--:|--:|")
	for _, s := range all {
		var decided, contrary, cpu float64
		var times []float64
		for _, c := range s.Samples {
			if c.decided() {
				decided++
			} else if c.contrary() {
				contrary++
			}
			cpu += c.CPU
			times = append(times, 1000*c.Time)
		}
		slices.Sort(times)
		fmt.Fprintf(w, "| %s | %s | %d | %.1f%% | %.0f | %.1f s | %.2f ms | %.0f ms | %d MB |\n",
			s.Corpus, s.label(), len(times), 100*decided/float64(len(times)), contrary, cpu,
			stat.Quantile(0.5, stat.Empirical, times, nil), stat.Quantile(0.99, stat.Empirical, times, nil), s.PeakBytes/1e6)
	}
}

// A comparison holds the CPU times of the two tools on the same cases.
type comparison struct {
	cases       int
	ours, peers float64
}

func (c *comparison) add(ours, peers sample) {
	c.cases++
	c.ours += ours.CPU
	c.peers += peers.CPU
}

func (c comparison) String() string {
	if c.cases == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f s / %.1f s = %.1f", c.peers, c.ours, c.peers/c.ours)
}

func compare(ours, peers series) (all, bothDecide comparison) {
	byName := map[string]sample{}
	for _, p := range peers.Samples {
		byName[p.Case] = p
	}
	for _, o := range ours.Samples {
		if p, ok := byName[o.Case]; ok {
			all.add(o, p)
			if o.decided() && p.decided() {
				bothDecide.add(o, p)
			}
		}
	}
	return all, bothDecide
}

// printRatios writes a Markdown table of Alive2's CPU time over assay's, if Alive2 was measured.
func printRatios(w io.Writer, all []series) {
	header := "\n| Corpus | Undef inputs | Alive2 / assay, all cases | Cases that both decide | Alive2 / assay on those |\n|---|---|--:|--:|--:|\n"
	for _, peers := range all {
		config := peers.configuration
		config.Tool = assay
		i := slices.IndexFunc(all, func(s series) bool { return s.configuration == config })
		if peers.Tool != alive2 || i < 0 {
			continue
		}
		undef := "off"
		if config.Undef {
			undef = "on"
		}
		total, both := compare(all[i], peers)
		fmt.Fprintf(w, "%s| %s | %s | %v | %d | %v |\n", header, config.Corpus, undef, total, both.cases, both)
		header = ""
	}
}
