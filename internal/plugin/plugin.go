// Package plugin builds the pass plugin that has clang and opt write only what each pass changed.
// A plugin must match its compiler exactly, so assay carries the source, and builds it once against the compiler's own headers.
package plugin

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/assay-tv/assay/internal/atomicfile"
	"github.com/assay-tv/assay/internal/child"
)

//go:embed source
var source embed.FS

// ErrNoHeaders is the error for a compiler that has no headers to build the plugin against, or whose LLVM is too old.
var ErrNoHeaders = errors.New("no headers")

// ownFlags are for every build of the plugin. Without type information it also loads into an LLVM that has none, such as rustc's.
const ownFlags = "-O1 -w -fPIC -shared -fno-rtti"

// retryAfter is how long a failure to build is remembered, so that not every file of a project waits for it again.
const retryAfter = time.Hour

// For returns the path of the plugin for a clang or an opt, and builds it unless the folder has it.
// Any number of processes may share the folder: one builds, and the others wait.
func For(ctx context.Context, compiler, folder string) (string, error) {
	compiler, err := exec.LookPath(compiler)
	if err == nil {
		compiler, err = filepath.EvalSymlinks(compiler)
	}
	if err != nil {
		return "", ErrNoHeaders
	}
	bin := filepath.Dir(compiler)
	// LLVM 22 moved this header, and added the callback before the back end.
	key, err := keyOf(filepath.Join(bin, "llvm-config"), filepath.Join(bin, "../include/llvm/Plugins/PassPlugin.h"))
	if err != nil {
		return "", ErrNoHeaders
	}
	if folder == "" {
		if folder, err = os.UserCacheDir(); err != nil {
			return "", err
		}
		folder = filepath.Join(folder, "assay")
	}
	stem, err := filepath.Abs(filepath.Join(folder, "plugin-"+key))
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(stem + ".so"); err == nil {
		return stem + ".so", nil
	}
	return stem + ".so", buildOnce(ctx, bin, stem)
}

// keyOf returns a digest of the plugin's source and of some files that change with each build of LLVM.
func keyOf(paths ...string) (string, error) {
	h := sha256.New()
	fmt.Fprintln(h, ownFlags)
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return "", err
		}
		fmt.Fprintln(h, path, info.Size(), info.ModTime().UnixNano())
	}
	names, _ := fs.Glob(source, "source/*") // the pattern is valid
	for _, name := range names {
		data, _ := source.ReadFile(name)
		h.Write(data)
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:12]), nil
}

func buildOnce(ctx context.Context, bin, stem string) error {
	if err := os.MkdirAll(filepath.Dir(stem), 0o777); err != nil {
		return err
	}
	unlock, err := lock(ctx, stem+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := os.Stat(stem + ".so"); err == nil {
		return nil
	}
	failed := fmt.Errorf("it did not build (see %s.log, and delete that to try again)", stem)
	if info, err := os.Stat(stem + ".log"); err == nil && time.Since(info.ModTime()) < retryAfter {
		return failed
	}
	// A build that was killed leaves this folder behind, and the next one clears it.
	work := stem + ".work"
	defer os.RemoveAll(work)
	if err := errors.Join(os.RemoveAll(work), os.CopyFS(work, source)); err != nil {
		return err
	}
	built := filepath.Join(work, "plugin.so")
	if err := compile(ctx, bin, filepath.Join(work, "source", "plugin.cpp"), built); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		if err := atomicfile.Write(stem+".log", []byte(err.Error()+"\n")); err != nil {
			return err
		}
		return failed
	}
	return os.Rename(built, stem+".so")
}

// lock waits until no other process holds a file. The lock ends with the process at the latest.
func lock(ctx context.Context, path string) (unlock func() error, err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	for err = syscall.EWOULDBLOCK; err == syscall.EWOULDBLOCK; {
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return file.Close, nil
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	file.Close()
	return nil, fmt.Errorf("cannot lock %s: %w", path, err)
}

// compile uses the clang that comes with the headers, or else the system's compiler of C++.
func compile(ctx context.Context, bin, input, output string) error {
	config, err := run(ctx, filepath.Join(bin, "llvm-config"), "--assertion-mode", "--cxxflags")
	if err != nil {
		return err
	}
	assertions, flags, _ := strings.Cut(config, "\n")
	compiler, err := exec.LookPath(filepath.Join(bin, "clang++"))
	if err != nil {
		compiler = "c++"
	}
	args := slices.Concat([]string{compiler, input, "-o", output}, strings.Fields(ownFlags), strings.Fields(flags))
	if assertions != "ON" {
		args = append(args, "-DNDEBUG")
	}
	if runtime.GOOS == "darwin" {
		args = append(args, "-undefined", "dynamic_lookup")
	}
	_, err = run(ctx, args...)
	return err
}

func run(ctx context.Context, args ...string) (string, error) {
	var output, messages strings.Builder
	cmd := child.Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &output, &messages
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, &messages)
	}
	return output.String(), nil
}
