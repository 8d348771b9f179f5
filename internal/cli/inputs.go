package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/report"
)

// standardInput is the path that stands for standard input.
const standardInput = "-"

// load gives up at a signal, since a terminal or a pipe may never end.
func load(cmd *cobra.Command, path string) (*assay.Module, error) {
	var m *assay.Module
	done := make(chan error, 1)
	go func() {
		var err error
		m, err = read(cmd, path)
		done <- err
	}()
	select {
	case err := <-done:
		return m, err
	case <-cmd.Context().Done():
		return nil, fmt.Errorf("%s: interrupted", path)
	}
}

// untilDone returns a reader that fails once ctx has ended, even while it waits for r.
func untilDone(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
	}()
	return out
}

// bytesPerByte is about the most memory that a compiler's output takes, once parsed, for each byte of its text.
const bytesPerByte = 16

// textLimit returns how much text can be parsed within --max-memory.
func textLimit(cmd *cobra.Command) int {
	memoryMB := defaultMemoryMB()
	if flag := cmd.Flags().Lookup("max-memory"); flag != nil {
		memoryMB = int(*flag.Value.(*memoryValue))
	}
	return min(memoryMB<<20/bytesPerByte, assay.MaxFileSize)
}

// read refuses a text that is too large before it is parsed, since a parser cannot be stopped.
func read(cmd *cobra.Command, path string) (*assay.Module, error) {
	name, in, limit := report.StandardInput, cmd.InOrStdin(), textLimit(cmd)
	if path != standardInput {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.Size() > int64(limit) {
			return nil, tooLarge(path, info.Size(), limit)
		}
		name, in = path, file
	}
	data, err := io.ReadAll(io.LimitReader(in, int64(limit)+1))
	if err != nil {
		return nil, err
	} else if len(data) > limit {
		return nil, tooLarge(name, int64(len(data)), limit)
	}
	return assay.Parse(name, data)
}

func tooLarge(name string, size int64, limit int) error {
	if size > assay.MaxFileSize {
		return fmt.Errorf("%s: the file is larger than the limit of %d MiB", name, assay.MaxFileSize>>20)
	}
	return fmt.Errorf("%s: the file is larger than %.4g MiB, all that can be parsed within --max-memory", name, float64(limit)/(1<<20))
}

func isIR(path string) bool {
	_, ok := assay.LanguageOf(path)
	return ok
}

// input is the files that one argument stands for.
type input struct {
	paths []string
	// many is set for a folder or a pattern. Each path then has a key, by
	// which it is matched with a file of another input.
	many bool
	keys []string
}

// expand lists the files of a folder or a pattern, in order, or takes a file as it is.
func expand(arg string, wanted func(path string) bool) (input, error) {
	info, err := os.Stat(arg)
	switch {
	case arg == standardInput, err == nil && !info.IsDir():
		return input{paths: []string{arg}}, nil
	case err == nil:
		return expandFolder(arg, wanted)
	case strings.ContainsAny(arg, "*?["):
		return expandPattern(arg)
	}
	return input{}, fmt.Errorf("%s: %w", arg, errors.Unwrap(err))
}

func expandFolder(folder string, wanted func(path string) bool) (input, error) {
	in := input{many: true}
	err := walk(folder, nil, func(path string) {
		if key, err := filepath.Rel(folder, path); err == nil && wanted(key) {
			in.paths, in.keys = append(in.paths, path), append(in.keys, key)
		}
	})
	if err == nil && len(in.paths) == 0 {
		err = fmt.Errorf("%s holds no file of a kind that this command reads", folder)
	}
	return in, err
}

// walk visits the files below a folder, in order, but for those of hidden
// folders. It follows links, unless they lead back to a folder that it is in.
func walk(folder string, above []fs.FileInfo, visit func(path string)) error {
	here, err := os.Stat(folder)
	if err != nil || slices.ContainsFunc(above, func(info fs.FileInfo) bool { return os.SameFile(info, here) }) {
		return err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); !isFolder(path) {
			visit(path)
		} else if !strings.HasPrefix(entry.Name(), ".") {
			if err := walk(path, append(above, here), visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// glob is filepath.Glob, with ** for any number of folders.
func glob(pattern string) (paths []string, err error) {
	if !strings.Contains(pattern, "**") {
		return filepath.Glob(pattern)
	}
	folder, _ := doublestar.SplitPattern(pattern)
	err = walk(folder, nil, func(path string) {
		if matches, _ := doublestar.Match(pattern, path); matches {
			paths = append(paths, path)
		}
	})
	return paths, err
}

// expandPattern keys each file by what lies between the pattern's fixed start and fixed end.
func expandPattern(pattern string) (input, error) {
	pattern = filepath.Clean(pattern)
	paths, err := glob(pattern)
	if err != nil {
		return input{}, fmt.Errorf("%s: %w", pattern, err)
	}
	start := pattern[:max(strings.IndexAny(pattern, "*?["), 0)]
	end := strings.TrimPrefix(pattern[strings.LastIndexAny(pattern, "*?]")+1:], "/")
	in := input{many: true}
	for _, path := range paths {
		if !isFolder(path) {
			in.paths = append(in.paths, path)
			in.keys = append(in.keys, strings.TrimSuffix(strings.TrimPrefix(path, start), end))
		}
	}
	if len(in.paths) == 0 {
		return in, fmt.Errorf("no file matches %s", pattern)
	}
	return in, nil
}

// expandAll lists the files of all arguments.
func expandAll(args []string, wanted func(path string) bool) ([]string, error) {
	var paths []string
	for _, arg := range args {
		in, err := expand(arg, wanted)
		if err != nil {
			return nil, err
		}
		paths = append(paths, in.paths...)
	}
	return paths, nil
}

// filePair names the files of a check. With no target, the source holds both sides.
type filePair struct{ source, target string }

// strays are the files that have no partner.
type strays struct {
	sources, targets []string
}

// pairFiles reads the arguments of check: two are a source and a target, and
// any other number stand each for itself.
func pairFiles(args []string, each bool) (pairs []filePair, alone strays, err error) {
	if len(args) != 2 || each {
		paths, err := expandAll(args, isIR)
		for _, path := range paths {
			pairs = append(pairs, filePair{source: path})
		}
		return pairs, alone, err
	}
	if args[0] == standardInput && args[1] == standardInput {
		return nil, alone, errors.New("only one side can come from standard input")
	}
	source, err := expand(args[0], isIR)
	if err != nil {
		return nil, alone, err
	}
	target, err := expand(args[1], isIR)
	switch {
	case err != nil:
		return nil, alone, err
	case source.many != target.many:
		return nil, alone, fmt.Errorf("%s and %s must be two files, two folders or two patterns", args[0], args[1])
	case !source.many:
		return []filePair{{args[0], args[1]}}, alone, nil
	}
	targets := map[string]string{}
	for i, key := range target.keys {
		targets[key] = target.paths[i]
	}
	for i, key := range source.keys {
		if path, ok := targets[key]; ok {
			pairs = append(pairs, filePair{source.paths[i], path})
			delete(targets, key)
		} else if !slices.Contains(target.paths, source.paths[i]) {
			alone.sources = append(alone.sources, source.paths[i])
		}
	}
	alone.targets = slices.Sorted(maps.Values(targets))
	return pairs, alone, nil
}
