// Package swift uses a real Swift toolchain as the judge of SIL. It has swiftc
// print the SIL of small programs, and verify, build and run SIL that was edited.
// scripts/install-swift installs the toolchain that this is tested with.
package swift

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/lists"
)

//go:embed programs/*.swift
var programs embed.FS

// Programs returns the names of the programs in the folder "programs". Each
// prints what it computes, and a line that starts with "drop" as an object dies.
func Programs() []string {
	paths, _ := fs.Glob(programs, "programs/*.swift") // the pattern is well-formed
	return lists.Map(paths, func(path string) string { return strings.TrimSuffix(filepath.Base(path), ".swift") })
}

// Stage is a point in swiftc's pipeline.
type Stage string

// The stages at which swiftc can print SIL that it can also read back.
const (
	Uninlined Stage = "uninlined" // with ownership, and transparent functions not yet inlined
	OSSA      Stage = "ossa"      // with ownership, after the mandatory passes
	Lowered   Stage = "lowered"   // with retains and releases, at -Onone
	Optimized Stage = "optimized" // with retains and releases, at -O
)

// brokenPasses are never run, since in Swift 6.0.3 they change what the programs print. The first deletes the
// store to a variable that a callee only checks for uniqueness. The second frees an inout argument's old value early.
const brokenPasses = "dead-store-elimination,destroy-addr-hoisting"

// flags keeps swiftc from going past the stage. Serialization is always off,
// because it deletes bodies that the build needs.
func (s Stage) flags() []string {
	level, disabled := Onone, "serialize-sil,"+brokenPasses
	switch s {
	case Uninlined:
		disabled += ",ownership-model-eliminator,mandatory-inlining"
	case OSSA:
		disabled += ",ownership-model-eliminator"
	case Optimized:
		level = O
	}
	return []string{string(level), "-Xllvm", "-sil-disable-pass=" + disabled}
}

// Level is how much swiftc optimizes.
type Level string

// The levels.
const (
	Onone Level = "-Onone"
	O     Level = "-O"
)

// module is the name of every program's module, which is part of its symbols.
const module = "main"

// EmitSIL returns the SIL of one of the [Programs], in a form that [Run] accepts.
func EmitSIL(ctx context.Context, program string, stage Stage) (string, error) {
	source, err := programs.ReadFile("programs/" + program + ".swift")
	if err != nil {
		return "", err
	}
	dir, err := folderWith("main.swift", source)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	args := append([]string{"-frontend", "-emit-sil", "-module-name", module, "main.swift"}, stage.flags()...)
	text, err := swiftc(ctx, dir, args...)
	return readable(text, stage), err
}

var (
	coroutineAccessor = regexp.MustCompile(`(?m)\{ _read _modify \}|^    _read$|^    _modify$`)
	debugVariable     = regexp.MustCompile(`(?m)^  debug_value.*\n|, argno \d+`)
)

// readable rewrites what Swift 6.0.3 prints and then cannot parse. None of it is code.
func readable(text string, stage Stage) string {
	text = coroutineAccessor.ReplaceAllStringFunc(text, strings.NewReplacer("_read", "get", "_modify", "set").Replace)
	text = strings.NewReplacer("\nimport Swift\n", "\nimport Swift\nimport _Concurrency\n", " [clang exit]", "").Replace(text)
	if stage == Optimized {
		// The text has no scopes, so the variables of inlined functions would clash.
		text = debugVariable.ReplaceAllString(text, "")
	}
	return text
}

// Outcome is what a run of a program showed.
type Outcome struct {
	Output string
	// Failure says how the program ended, or is empty if its status was 0.
	Failure string
}

// InAnyDeinitOrder returns o with each run of adjacent "drop" lines sorted.
// Swift leaves the order of such deinits to the optimizer.
func (o Outcome) InAnyDeinitOrder() Outcome {
	lines := strings.SplitAfter(o.Output, "\n")
	start := 0
	for i, line := range lines {
		if !strings.HasPrefix(line, "drop") {
			slices.Sort(lines[start:i])
			start = i + 1
		}
	}
	o.Output = strings.Join(lines, "")
	return o
}

// ErrRejected says that swiftc did not build some SIL: its parser or its verifier objects.
var ErrRejected = errors.New("swiftc rejects the SIL")

// Run builds SIL, with Swift's verifier on before and after each pass, and runs the program.
func Run(ctx context.Context, sil string, level Level) (Outcome, error) {
	dir, err := folderWith("main.sil", []byte(sil))
	if err != nil {
		return Outcome{}, err
	}
	defer os.RemoveAll(dir)
	// SIL from -Onone calls specializations in this library, which swiftc links by itself only for Swift input.
	_, err = swiftc(ctx, dir, string(level), "-Xfrontend", "-sil-verify-all", "-Xllvm", "-sil-disable-pass="+brokenPasses,
		"-module-name", module, "main.sil", "-lswiftSwiftOnoneSupport", "-o", "main")
	if exit := new(exec.ExitError); errors.As(err, &exit) && ctx.Err() == nil {
		return Outcome{}, fmt.Errorf("%w: %w", ErrRejected, err)
	} else if err != nil {
		return Outcome{}, err
	}
	// A limit on CPU time ends a program that loops, and is the same on a busy machine.
	words := []string{"prlimit", "--cpu=2", "--core=0", "./main"}
	if launcher, err := exec.LookPath("in-swift"); err == nil {
		words = slices.Insert(words, 0, launcher)
	}
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	// glibc then overwrites all memory as it is freed, so that a use after free shows.
	cmd.Env = append(os.Environ(), "SWIFT_BACKTRACE=enable=no", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.perturb=165")
	cmd.Dir = dir
	output, err := cmd.Output()
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		return Outcome{string(output), exit.Error()}, ctx.Err()
	}
	return Outcome{Output: string(output)}, err
}

// folderWith makes a temporary folder that holds one file.
func folderWith(name string, content []byte) (string, error) {
	dir, err := os.MkdirTemp("", "assay-swift-")
	if err != nil {
		return "", err
	}
	return dir, os.WriteFile(filepath.Join(dir, name), content, 0o644)
}

// swiftc returns what the compiler prints. An error holds the start of its messages.
func swiftc(ctx context.Context, dir string, args ...string) (string, error) {
	var messages bytes.Buffer
	cmd := exec.CommandContext(ctx, "swiftc", args...)
	cmd.Dir, cmd.Stderr = dir, &messages
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("swiftc: %w\n%.1500s", err, &messages)
	}
	return string(output), nil
}
