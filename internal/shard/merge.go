package shard

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assay-tv/assay/internal/report"
)

// Part is a report, and the file that held it.
type Part struct {
	Path string
	*report.Report
}

// Merge joins all the shards of one job into the report of an unsharded run.
// Reports that are no shards are joined one after the other.
func Merge(parts []Part) (*report.Report, error) {
	for _, p := range parts {
		if p.Interrupted {
			return nil, fmt.Errorf("%s is incomplete: its run was interrupted", p.Path)
		}
		if p.Shard == nil && len(p.Results) == 0 && len(p.Errors) > 0 && slices.ContainsFunc(parts, func(p Part) bool { return p.Shard != nil }) {
			return nil, fmt.Errorf("%s is from a run that failed: %s", p.Path, p.Errors[0].Message)
		}
	}
	for _, p := range parts {
		if (p.Shard == nil) != (parts[0].Shard == nil) {
			return nil, fmt.Errorf("only one of %s and %s is a shard", parts[0].Path, p.Path)
		}
	}
	if parts[0].Shard == nil {
		return concatenate(parts), nil
	}
	if err := checkComplete(parts); err != nil {
		return nil, err
	}
	if parts[0].Shard.ByFile {
		return interleave(parts), nil
	}
	// Every shard reads every file, so each has the whole count of what was skipped.
	whole := &report.Report{Skipped: parts[0].Skipped, Partial: parts[0].Partial, Results: make([]report.Result, parts[0].Shard.Total)}
	for _, p := range parts {
		for i, position := range p.Shard.Positions {
			if position < 0 || position >= len(whole.Results) || whole.Results[position].Verdict != "" {
				return nil, fmt.Errorf("%s is damaged: it puts a result at position %d", p.Path, position)
			}
			whole.Results[position] = p.Results[i]
		}
		for _, e := range p.Errors {
			if !slices.Contains(whole.Errors, e) {
				whole.Errors = append(whole.Errors, e)
			}
		}
		whole.Stale, whole.Unchecked = append(whole.Stale, p.Stale...), append(whole.Unchecked, p.Unchecked...)
	}
	return whole, nil
}

func checkComplete(parts []Part) error {
	first, paths, results := parts[0].Shard, map[int]string{}, 0
	for _, p := range parts {
		s := p.Shard
		switch {
		case s.Job != first.Job || s.Count != first.Count || s.Total != first.Total || s.ByFile != first.ByFile:
			return fmt.Errorf("%s and %s are shards of different jobs: their inputs, options or counts differ", parts[0].Path, p.Path)
		case paths[s.Index] != "":
			return fmt.Errorf("%s and %s are both shard %d/%d", paths[s.Index], p.Path, s.Index, s.Count)
		case len(s.Positions) != len(p.Results):
			return fmt.Errorf("%s is damaged: it should have %d results", p.Path, len(s.Positions))
		}
		paths[s.Index] = p.Path
		results += len(p.Results)
	}
	for k := 1; k <= first.Count; k++ {
		if paths[k] == "" {
			return fmt.Errorf("shard %d/%d is missing (%d were given)", k, first.Count, len(parts))
		}
	}
	if results != first.Total && !first.ByFile {
		return fmt.Errorf("the shards hold %d results of %d", results, first.Total)
	}
	return nil
}

// interleave joins shards that each compiled their own files, in the order of those.
func interleave(parts []Part) *report.Report {
	parts = slices.SortedFunc(slices.Values(parts), func(a, b Part) int { return a.Shard.Index - b.Shard.Index })
	whole, byFile := concatenate(parts), map[int][]report.Result{}
	for _, p := range parts {
		for i, position := range p.Shard.Positions {
			byFile[position] = append(byFile[position], p.Results[i])
		}
	}
	whole.Results = whole.Results[:0]
	for _, position := range slices.Sorted(maps.Keys(byFile)) {
		whole.Results = append(whole.Results, byFile[position]...)
	}
	return whole
}

func concatenate(parts []Part) *report.Report {
	whole := &report.Report{Skipped: map[string]int{}}
	for _, p := range parts {
		whole.Results = append(whole.Results, p.Results...)
		whole.Errors = append(whole.Errors, p.Errors...)
		whole.Unchecked, whole.Partial = append(whole.Unchecked, p.Unchecked...), whole.Partial || p.Partial
		whole.Stale = append(whole.Stale, p.Stale...)
		for reason, n := range p.Skipped {
			whole.Skipped[reason] += n
		}
	}
	return whole
}
