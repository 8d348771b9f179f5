// Package shard splits a job among machines, and joins their reports.
package shard

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/assay-tv/assay/internal/report"
)

// Spec names one shard. Index counts from 1.
type Spec struct{ Index, Count int }

// Parse reads "K/N", "auto" or "auto/N". For "auto" it reads the variables of
// a Slurm array, a Kubernetes indexed Job or a GitLab parallel job.
func Parse(text string, getenv func(string) string) (s Spec, err error) {
	index, count, hasCount := strings.Cut(text, "/")
	if index == "auto" {
		if s, err = fromScheduler(getenv); err != nil {
			return s, err
		}
	} else if s.Index, err = strconv.Atoi(index); err != nil || !hasCount {
		return s, errors.New("want K/N, auto or auto/N")
	}
	if hasCount {
		if s.Count, err = strconv.Atoi(count); err != nil {
			return s, errors.New("want K/N, auto or auto/N")
		}
	} else if s.Count == 0 {
		return s, errors.New("the scheduler does not say how many shards there are: give auto/N")
	}
	if s.Index < 1 || s.Index > s.Count {
		return s, fmt.Errorf("there is no shard %d of %d; shards count from 1", s.Index, s.Count)
	}
	return s, nil
}

func fromScheduler(getenv func(string) string) (s Spec, err error) {
	number := func(name string, unset int) int {
		if getenv(name) == "" {
			return unset
		}
		n, bad := strconv.Atoi(getenv(name))
		if bad != nil {
			err = fmt.Errorf("%s is %q, which is no number", name, getenv(name))
		}
		return n
	}
	switch {
	case getenv("SLURM_ARRAY_TASK_ID") != "":
		offset := number("SLURM_ARRAY_TASK_ID", 0) - number("SLURM_ARRAY_TASK_MIN", 0)
		s = Spec{offset/max(number("SLURM_ARRAY_TASK_STEP", 1), 1) + 1, number("SLURM_ARRAY_TASK_COUNT", 0)}
	case getenv("JOB_COMPLETION_INDEX") != "":
		s = Spec{number("JOB_COMPLETION_INDEX", 0) + 1, number("JOB_COMPLETIONS", 0)}
	case getenv("CI_NODE_TOTAL") != "":
		s = Spec{number("CI_NODE_INDEX", 1), number("CI_NODE_TOTAL", 0)}
	default:
		err = errors.New("none of SLURM_ARRAY_TASK_ID, JOB_COMPLETION_INDEX and CI_NODE_TOTAL is set")
	}
	return s, err
}

// Splitter is shown every item of a job in order, and takes one shard's.
type Splitter struct {
	shard report.Shard
	job   hash.Hash
}

// NewSplitter starts a job. Its shards must agree on the setting.
func NewSplitter(s Spec, setting string) *Splitter {
	splitter := &Splitter{report.Shard{Index: s.Index, Count: s.Count, Positions: []int{}}, sha256.New()}
	splitter.job.Write([]byte(setting))
	return splitter
}

// Takes reports whether an item is this shard's. That depends on its names
// alone, so other items come and go without moving it, and on no folder's
// name, so machines may keep the files where they like. The shards of a job
// must agree on the item's contents.
func (s *Splitter) Takes(file, item string, contents ...string) bool {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q", filepath.Base(file), item))
	fmt.Fprintf(s.job, "%x%q", sum, contents)
	mine := binary.BigEndian.Uint64(sum[:])%uint64(s.shard.Count) == uint64(s.shard.Index-1)
	if mine {
		s.shard.Positions = append(s.shard.Positions, s.shard.Total)
	}
	s.shard.Total++
	return mine
}

// Shard describes what has been taken so far.
func (s *Splitter) Shard() *report.Shard {
	shard := s.shard
	shard.Job = fmt.Sprintf("%x", s.job.Sum(nil)[:8])
	return &shard
}
