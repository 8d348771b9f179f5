package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay/internal/driver"
	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/ir"
)

// checkDatabase checks the entries of a compilation database one after the other, and the steps of each in parallel.
func (p *passes) checkDatabase(cmd *cobra.Command) error {
	entries, err := readDatabase(cmd, p.database)
	if err != nil {
		return err
	}
	advise := adviser(cmd)
	return p.steps.check(cmd, &p.checker, &p.output, func(ctx context.Context, yield func(driver.Step) bool) (all driver.Contents, _ error) {
		open := true
		pass := func(s driver.Step) bool {
			if filepath.IsAbs(s.Unit.Path) {
				s.Unit.Path = fromHere(s.Unit.Path)
			}
			open = open && yield(s)
			return open
		}
		for i, entry := range entries {
			if !open || ctx.Err() != nil {
				break
			}
			if splitter := p.steps.out.splitter; splitter != nil {
				text, _ := os.ReadFile(entry.File) // the shard that compiles a missing file reports it
				if !splitter.TakesFile(entry.File, driver.Digest(string(text))) {
					continue
				}
			}
			p.steps.bar.files.Store(&fileCount{i, len(entries), report.Printable(fromHere(entry.File))})
			contents, err := p.entrySteps(ctx, entry, textLimit(cmd), advise, pass)
			if all.Add(contents); err != nil && ctx.Err() == nil {
				pass(driver.Step{Err: fmt.Errorf("%s: %w", fromHere(entry.File), err)})
			}
		}
		return all, nil
	})
}

func (p *passes) entrySteps(ctx context.Context, entry driver.Entry, maxDump int, advise func(string),
	yield func(driver.Step) bool) (driver.Contents, error) {
	if _, err := os.Stat(entry.Dir); err != nil {
		return driver.Contents{}, err
	}
	entry.Args = withoutCC(entry.Args)
	compiler := p.steps.prepare(entry.Compiler(), advise)
	compiler.Tool, compiler.MaxDump = p.tool, maxDump
	plan, err := compiler.Plan(ctx)
	switch unit := (driver.Unit{Name: entry.File, Path: entry.File}); {
	case err != nil:
		return driver.Contents{}, err
	case plan.ReadsInput:
		yield(driver.Step{Unit: unit, Skipped: "entries that compile their standard input"})
		return driver.Contents{}, nil
	case plan.IsEmpty():
		// That is certain only of a compiler that assay knows, which may be assembling or making a precompiled header.
		yield(driver.Step{Unit: unit, Skipped: "entries that run no optimiser that assay reads", Aside: compiler.IsKnown()})
	}
	return plan.Steps(ctx, nil, yield)
}

func readDatabase(cmd *cobra.Command, path string) ([]driver.Entry, error) {
	name, in := report.StandardInput, cmd.InOrStdin()
	if path != standardInput {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			path = filepath.Join(path, "compile_commands.json")
		}
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		name, in = path, file
	}
	limit := textLimit(cmd)
	data, err := io.ReadAll(io.LimitReader(untilDone(cmd.Context(), in), int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than %d MiB, all that can be parsed within --max-memory", name, limit>>20)
	}
	return driver.ReadDatabase(ir.NewSource(name, data), filepath.Dir(path))
}
