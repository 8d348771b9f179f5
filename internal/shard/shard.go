// Package shard splits a job among machines, and joins their reports.
package shard

import (
	"cmp"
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
	malformed := errors.New("want K/N, auto or auto/N")
	if hasCount {
		if s.Count, err = strconv.Atoi(count); err != nil || s.Count < 1 {
			return s, malformed
		}
	}
	if index == "auto" {
		if s, err = fromScheduler(getenv, s.Count); err != nil {
			return s, err
		}
	} else if s.Index, err = strconv.Atoi(index); err != nil || !hasCount {
		return s, malformed
	}
	if s.Count == 0 {
		return s, errors.New("the scheduler does not say how many shards there are: give auto/N")
	}
	if s.Index < 1 || s.Index > s.Count {
		return s, fmt.Errorf("there is no shard %d of %d; shards count from 1", s.Index, s.Count)
	}
	return s, nil
}

// fromScheduler takes the count that the user gave, or 0. Its own is 0 if nobody tells it.
func fromScheduler(getenv func(string) string, given int) (s Spec, err error) {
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
		a := slurmArray{id: number("SLURM_ARRAY_TASK_ID", 0), first: number("SLURM_ARRAY_TASK_MIN", 0),
			step: max(number("SLURM_ARRAY_TASK_STEP", 1), 1), count: number("SLURM_ARRAY_TASK_COUNT", 0)}
		a.last = number("SLURM_ARRAY_TASK_MAX", a.first+(a.count-1)*a.step)
		s = a.shard(given)
	case getenv("JOB_COMPLETION_INDEX") != "":
		s = Spec{number("JOB_COMPLETION_INDEX", 0) + 1, cmp.Or(given, number("JOB_COMPLETIONS", 0))}
	case getenv("CI_NODE_TOTAL") != "":
		s = Spec{number("CI_NODE_INDEX", 1), cmp.Or(given, number("CI_NODE_TOTAL", 0))}
	default:
		err = errors.New("none of SLURM_ARRAY_TASK_ID, JOB_COMPLETION_INDEX and CI_NODE_TOTAL is set")
	}
	return s, err
}

// slurmArray is what Slurm tells a task: its own number, and those of the tasks that were submitted with it.
type slurmArray struct{ id, first, last, step, count int }

// shard returns the task's shard. An array that is evenly spaced and has a task for each shard is the whole
// job. Any other, as from --array=7 or --array=2,3,9, runs some shards again, and cannot tell how many there are.
func (a slurmArray) shard(given int) Spec {
	isEven := a.last == a.first+(a.count-1)*a.step && (a.id-a.first)%a.step == 0
	isWhole := isEven && (a.count == given || given == 0 && (a.count > 1 || a.id <= 1))
	switch {
	case isWhole:
		return Spec{(a.id-a.first)/a.step + 1, a.count}
	case a.first == 0:
		return Spec{a.id + 1, given}
	}
	return Spec{a.id, given}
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
	mine := s.shard.ByFile || s.offer(file, item, contents)
	if mine {
		s.shard.Positions = append(s.shard.Positions, s.shard.Total-1)
	}
	return mine
}

// TakesFile divides a job by compilation, so that no shard has to compile another's files to
// learn what their items are. Until the next call, Takes accepts each item as one of this file's.
func (s *Splitter) TakesFile(file string, contents ...string) bool {
	s.shard.ByFile = true
	return s.offer(file, "", contents)
}

func (s *Splitter) offer(file, item string, contents []string) (mine bool) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q", filepath.Base(file), item))
	fmt.Fprintf(s.job, "%x%q", sum, contents)
	s.shard.Total++
	return binary.BigEndian.Uint64(sum[:])%uint64(s.shard.Count) == uint64(s.shard.Index-1)
}

// Shard describes what has been taken so far.
func (s *Splitter) Shard() *report.Shard {
	shard := s.shard
	shard.Job = fmt.Sprintf("%x", s.job.Sum(nil)[:8])
	return &shard
}
