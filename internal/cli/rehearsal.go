package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/assay-tv/assay/internal/child"
	"github.com/assay-tv/assay/internal/driver"
	"github.com/assay-tv/assay/internal/report"
)

// rehearsal is the run of opt that as-opt checks. It must leave all as it found it for the real run, standard input included.
type rehearsal struct {
	args    []string
	maxDump int
}

// optionName returns the name of an option without its dashes and its value, or "" for another argument.
func optionName(arg string) string {
	if !strings.HasPrefix(arg, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name
}

// forChecking keeps the run that is checked from writing the file of -o, which
// may be its input, and from printing its dumps in another form or only in part.
func forChecking(args []string) (kept []string) {
	args = driver.WithoutResponseFiles(args)
	withValue := []string{"o", "filter-print-funcs", "filter-passes", "print-before", "print-after", "ir-dump-directory", "print-before-pass-number", "print-after-pass-number"}
	alone := []string{"print-changed", "print-before-changed", "print-before-all", "print-after-all", "print-module-scope", "print-loop-func-scope", "print-pass-numbers"}
	for i := 0; i < len(args); i++ {
		switch name := optionName(args[i]); {
		case slices.Contains(withValue, name) && !strings.Contains(args[i], "="):
			i++
		case !slices.Contains(withValue, name) && !slices.Contains(alone, name):
			kept = append(kept, args[i])
		}
	}
	return kept
}

// onlyInforms reports whether an argument makes opt print something about itself, and run no pass.
func onlyInforms(arg string) bool {
	name := optionName(arg)
	return strings.HasPrefix(name, "help") || slices.Contains([]string{"h", "version", "print-passes", "print-pipeline-passes"}, name)
}

// steps is a [stepSource]. It returns an error if opt works, but its passes cannot be seen.
func (r *rehearsal) steps(ctx context.Context, yield func(driver.Step) bool) (driver.Contents, error) {
	if slices.ContainsFunc(r.args, onlyInforms) {
		return driver.Contents{}, nil
	}
	if i := slices.IndexFunc(r.args, isOtherPipe); i > 0 {
		return driver.Contents{}, fmt.Errorf("%s is a pipe, which opt cannot read twice; give a file, or standard input", r.args[i])
	}
	// A dump is often cut short because opt crashes, which tests make it do on purpose.
	var unreadable error
	readable := func(s driver.Step) bool {
		unreadable = cmp.Or(unreadable, s.Err)
		return s.Err != nil || yield(s)
	}
	var contents driver.Contents
	check := func(printAll bool) error {
		return withInput(ctx, func(input *os.File) (err error) {
			contents, err = driver.Compiler{Tool: driver.Opt, Args: r.args, Stdin: input, MaxDump: r.maxDump, PrintAll: printAll}.Steps(ctx, readable)
			return err
		})
	}
	err := check(false)
	if err == nil && contents.Dumps == 0 {
		// The legacy pass manager ignores -print-changed.
		err = check(true)
	}
	_, failed := errors.AsType[*driver.Failure](err)
	switch {
	case failed && r.failsUnaided(ctx):
		// The test expects that, or else it fails by itself.
		yield(driver.Step{Unit: r.unit(), Skipped: "runs of opt that failed"})
		return contents, nil
	case err == nil && contents.Dumps == 0:
		err = errors.New("opt printed no dump of IR, so nothing could be checked")
	}
	return contents, cmp.Or(err, unreadable)
}

// unit names the input of a run that may have printed no dump.
func (r *rehearsal) unit() driver.Unit {
	for _, arg := range r.args[1:] {
		if isIR(arg) && optionName(arg) == "" {
			return driver.Unit{Name: arg, Path: arg}
		}
	}
	name := cmp.Or(fileOnStandardInput(), report.StandardInput)
	return driver.Unit{Name: name, Path: name}
}

// failsUnaided reports whether opt fails even without the options that make it print.
func (r *rehearsal) failsUnaided(ctx context.Context) bool {
	return withInput(ctx, func(input *os.File) error {
		opt := child.Command(ctx, r.args...)
		opt.Stdin = input
		return opt.Run()
	}) != nil
}

// isOtherPipe reports whether an argument names a pipe that is not standard input, as <(command) does.
func isOtherPipe(arg string) bool {
	named, err := os.Stat(arg)
	input, _ := os.Stdin.Stat()
	return err == nil && named.Mode()&os.ModeNamedPipe != 0 && !os.SameFile(named, input)
}

// withInput runs opt on standard input, and leaves that to be read again.
//
// A pipe or a terminal must not be touched unless opt wants it, and only opt can tell that from its arguments.
// So it first gets one byte that is no IR. If it reads that, it fails at once, and is run again on the real input.
func withInput(ctx context.Context, run func(input *os.File) error) error {
	if info, err := os.Stdin.Stat(); err != nil || !info.Mode().IsRegular() {
		if read, err := withDecoy(run); !read {
			return err
		}
		if err := spoolInput(ctx); err != nil {
			return err
		}
	}
	start, err := os.Stdin.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	err = run(os.Stdin)
	_, seekErr := os.Stdin.Seek(start, io.SeekStart)
	return cmp.Or(seekErr, err)
}

func withDecoy(run func(input *os.File) error) (read bool, err error) {
	decoy, feed, err := os.Pipe()
	if err != nil {
		return false, err
	}
	defer decoy.Close()
	_, err = feed.WriteString("?")
	if err := errors.Join(err, feed.Close()); err != nil {
		return false, err
	}
	err = run(decoy)
	left, _ := io.ReadAll(decoy)
	return len(left) == 0, err
}

// spoolInput reads all of standard input, and puts a file that holds it in its place.
func spoolInput(ctx context.Context) error {
	spool, err := os.CreateTemp("", "assay-")
	if err != nil {
		return err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil {
		return err
	}
	if _, err := io.Copy(spool, untilDone(ctx, os.Stdin)); err != nil {
		return err
	}
	_, err = spool.Seek(0, io.SeekStart)
	return errors.Join(err, unix.Dup2(int(spool.Fd()), 0))
}
