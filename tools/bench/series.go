package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/assay-tv/assay/internal/atomicfile"
)

type tool string

const (
	assay  tool = "assay"
	alive2 tool = "Alive2"
)

// A configuration is one way to run one corpus.
type configuration struct {
	Corpus string
	Tool   tool
	Undef  bool
	Limit  time.Duration
	Every  int
}

func (c configuration) label() string {
	if c.Undef {
		return string(c.Tool)
	}
	return string(c.Tool) + ", no undef"
}

// A series holds what was measured in one configuration.
type series struct {
	configuration
	Samples   []sample
	PeakBytes int64
}

// A sample is one case. Times are in seconds.
type sample struct {
	Case    string
	Verdict verdict
	Label   label
	// Time is the wall time of the function alone.
	Time float64
	// CPU is the case's part of its process. What no case accounts for, such as
	// start-up, parsing and unchanged functions, is split evenly among the file's cases.
	CPU float64
}

// decided reports whether the case was proved or refuted, and no label says otherwise.
func (s sample) decided() bool { return (s.Verdict == proved || s.Verdict == refuted) && !s.contrary() }

// contrary reports whether the verdict is against the label.
func (s sample) contrary() bool {
	return s.Verdict == proved && s.Label == incorrect || s.Verdict == refuted && (s.Label == correct || s.Label == presumed)
}

func (s *series) add(j job, r run) {
	worstLast := []verdict{"", proved, bounded, unknown, unsupported, refuted}
	samples := make([]sample, len(j.cases))
	rest := r.wall
	for i, c := range j.cases {
		samples[i] = sample{Case: c.name, Label: c.label}
		for _, a := range r.answers {
			if c.function != wholeFile && c.function != a.Function {
				continue
			}
			samples[i].Time += a.Time
			if slices.Index(worstLast, a.Verdict) > slices.Index(worstLast, samples[i].Verdict) {
				samples[i].Verdict = a.Verdict
			}
		}
		if s.Tool == alive2 && c.hasLoop && samples[i].Verdict == proved {
			samples[i].Verdict = bounded // Alive2 cuts loops off
		}
		rest -= samples[i].Time
	}
	for i := range samples {
		samples[i].CPU = r.cpu * (samples[i].Time + rest/float64(len(samples))) / r.wall
	}
	s.Samples = append(s.Samples, samples...)
	s.PeakBytes = max(s.PeakBytes, r.peakBytes)
}

func saveSeries(path string, all []series) error {
	text, err := json.Marshal(all)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, text)
}

func loadSeries(path string) ([]series, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var all []series
	if err := json.Unmarshal(text, &all); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return all, nil
}
