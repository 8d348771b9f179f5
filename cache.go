package assay

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/assay-tv/assay/internal/cache"
	"github.com/assay-tv/assay/proofs"
	"github.com/assay-tv/assay/smt/solver"
)

// resultCache remembers verdicts between runs.
type resultCache struct {
	dir *cache.Dir
	// setting stands for all but the pair: this program, the solver and the options.
	setting string
}

func openResultCache(o Options, solverPath string) (*resultCache, error) {
	dir, err := cache.Open(o.CacheDir)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot use the cache: %w", err)
	}
	build, err := factOf(dir, self, digestOfFile)
	version := "no solver"
	if err == nil && solverPath != "" {
		version, err = factOf(dir, solverPath, func(path string) (string, error) { return solver.Version(context.Background(), path) })
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the cache: %w", err)
	}
	o.Jobs, o.CacheDir, o.Solver = 0, "", ""
	return &resultCache{dir, digest(build, version, fmt.Sprintf("%#v", o))}, nil
}

// factOf remembers a fact about a program for as long as its file stays the
// same, since finding it out costs more than all else in a cached run.
func factOf(dir *cache.Dir, path string, find func(path string) (string, error)) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	key := digest(path, fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Sys().(*syscall.Stat_t).Ino))
	if fact, ok := dir.Get(key); ok {
		return string(fact), nil
	}
	fact, err := find(path)
	if err == nil {
		dir.Put(key, []byte(fact))
	}
	return fact, err
}

func digestOfFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return string(h.Sum(nil)), err
}

// cacheKeys are the two places for a pair's verdict. A proof holds wherever the
// functions stand; other verdicts quote file names and line numbers.
type cacheKeys struct{ proof, placed string }

func (c *resultCache) keys(pair Pair) cacheKeys {
	source, target := pair.Source.module, pair.Target.module
	// Two functions of one module share its symbols, which those of two modules do not.
	proof := digest(c.setting, string(source.Language()), fmt.Sprint(source == target), pair.fingerprint())
	return cacheKeys{proof, digest(proof, source.identity(), target.identity())}
}

func (c *resultCache) get(keys cacheKeys) (r proofs.Result, ok bool) {
	data, ok := c.dir.Get(keys.proof)
	if !ok {
		data, ok = c.dir.Get(keys.placed)
	}
	ok = ok && json.Unmarshal(data, &r) == nil
	return r, ok
}

// put ignores failure: a cache that is full or read-only only costs time.
func (c *resultCache) put(keys cacheKeys, r proofs.Result) {
	key := keys.placed
	if r.Verdict == Proved {
		key = keys.proof
	}
	if data, err := json.Marshal(r); err == nil {
		c.dir.Put(key, data)
	}
}
