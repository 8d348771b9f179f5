package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/driver"
	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/internal/text"
)

// passes holds the flags of "assay passes".
type passes struct {
	checker           checkerFlags
	output            outputFlags
	steps             stepFlags
	tool              driver.Tool
	log, declarations string
	database          string
}

func passesCommand() *cobra.Command {
	var p passes
	cmd := &cobra.Command{
		Use:   "passes [--log FILE] [--compile-commands FILE] [-- COMMAND...]",
		Short: "Run opt, clang, llc, swiftc or rustc, and check every pass that changes code",
		Long: `Run an unmodified opt, clang, llc, swiftc or rustc with the flags that make it
print its IR, and check each function that each pass changed. A refuted step is
saved as a pair of files for "assay check".`,
		Example: `  assay passes -- clang -O2 -c main.c
  assay passes --pass GVN -- opt -passes='default<O3>' -disable-output main.ll
  assay passes --compile-commands build/compile_commands.json --cache .assay
  assay passes --log main.log.gz`,
		RunE: p.run,
	}
	p.checker.options.WholeModule = true
	p.checker.register(cmd)
	p.output.register(cmd)
	p.output.registerShard(cmd)
	p.output.registerEvidence(cmd, &p.checker)
	p.steps.only.register(cmd)
	p.steps.registerSaving(cmd, "assay-steps")
	choiceFlag(cmd, &p.tool, "compiler", "what the command is, if its name does not tell", driver.ToolNames()...)
	p.steps.passes.register(cmd)
	cmd.Flags().StringVar(&p.log, "log", "", "read the dumps from this `file`, gzipped or not, and run nothing")
	cmd.Flags().StringVar(&p.database, "compile-commands", "", "check every entry of this compilation database, a `file` or its folder")
	cmd.Flags().StringVar(&p.declarations, "silgen", "", "`file` with SILGen's output for a swiftc log (default: X.silgen.sil beside X.log)")
	return cmd
}

func (p *passes) run(cmd *cobra.Command, args []string) error {
	if p.database != "" && p.log == "" && len(args) == 0 {
		return p.checkDatabase(cmd)
	}
	if p.database != "" || (p.log == "") == (len(args) == 0) {
		return errors.New("usage: assay passes -- COMMAND..., or assay passes --log FILE, or --compile-commands FILE (see assay passes --help)")
	}
	compiler := driver.Compiler{Tool: p.tool, Args: args, Stdin: cmd.InOrStdin(), MaxDump: textLimit(cmd)}
	source := stepSource(p.steps.prepare(compiler, adviser(cmd)).Steps)
	p.steps.isLog = p.log != ""
	if p.steps.isLog {
		source = func(ctx context.Context, yield func(driver.Step) bool) (driver.Contents, error) {
			return p.readLog(ctx, cmd, yield)
		}
	}
	return p.steps.check(cmd, &p.checker, &p.output, source)
}

func (p *passes) readLog(ctx context.Context, cmd *cobra.Command, yield func(driver.Step) bool) (driver.Contents, error) {
	log := driver.Log{Name: report.StandardInput, Reader: cmd.InOrStdin(), MaxDump: textLimit(cmd), Wants: p.steps.wants}
	if p.log != standardInput {
		file, err := os.Open(p.log)
		if err != nil {
			return driver.Contents{}, err
		}
		defer file.Close()
		log.Name, log.Reader = p.log, file
	}
	log.Reader = untilDone(ctx, log.Reader)
	path := p.declarations
	if path == "" {
		path = strings.TrimSuffix(strings.TrimSuffix(p.log, ".gz"), ".log") + ".silgen.sil"
	}
	data, err := os.ReadFile(path)
	if err != nil && p.declarations != "" {
		return driver.Contents{}, err
	}
	log.Declarations = text.Decode(data)
	warned := err == nil
	log.Advise = adviser(cmd)
	return log.Steps(func(s driver.Step) bool {
		if m := s.Pair.Source.Module(); !warned && m != nil && m.Language() == assay.SIL {
			warned = true
			io.WriteString(cmd.ErrOrStderr(), "assay: note: without --silgen, the program's types and some callees are unknown\n")
		}
		return yield(s)
	})
}

// optFlags are the flags by which "assay check" has opt make the target.
type optFlags struct {
	pipeline, program string
	steps             stepFlags
}

func (f *optFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.pipeline, "passes", "", "run opt with this `pipeline` on each file, and check each pass")
	cmd.Flags().StringVar(&f.program, "opt", "", "`program` for --passes (default: the newest opt on the PATH)")
	f.steps.registerSaving(cmd, "")
}

func (f *optFlags) check(cmd *cobra.Command, c *check, args []string) error {
	if c.pairing.source != "" || c.pairing.target != "" {
		return errors.New("--passes pairs each function with itself; choose one with --func, and not with --src-fn or --tgt-fn")
	}
	paths, err := expandAll(args, isIR)
	if err != nil {
		return err
	}
	if f.program == "" {
		if f.program, err = driver.FindOpt(); err != nil {
			return fmt.Errorf("%w; name one with --opt", err)
		}
	}
	f.steps.only, f.steps.listAll = c.pairing.only, true
	c.checker.options.WholeModule = true
	advise := adviser(cmd)
	return f.steps.check(cmd, &c.checker, &c.output, func(ctx context.Context, yield func(driver.Step) bool) (all driver.Contents, _ error) {
		for _, path := range paths {
			opt := driver.Compiler{Tool: driver.Opt, Args: []string{f.program, "-passes=" + f.pipeline, "-disable-output", "--", path}, Stdin: cmd.InOrStdin(), MaxDump: textLimit(cmd)}
			contents, err := f.steps.prepare(opt, advise).Steps(ctx, yield)
			all.Add(contents)
			if err == nil && contents.Dumps == 0 {
				err = fmt.Errorf("%s printed no dump of IR", f.program)
			}
			if err == nil && len(contents.Functions) == 0 && !yield(noFunctionIn(cmd, path)) {
				break
			}
			// A file that opt refuses does not stop the others.
			if ctx.Err() != nil || err != nil && !yield(driver.Step{Err: fmt.Errorf("%s: %w", path, err)}) {
				break
			}
		}
		return all, nil
	})
}

// noFunctionIn names a file in which opt had no function to change. That fails the run if it is empty.
func noFunctionIn(cmd *cobra.Command, path string) driver.Step {
	step := driver.Step{Unit: driver.Unit{Name: path, Path: path}, Skipped: noFunction}
	if !report.IsStream(path) {
		m, err := load(cmd, path)
		step.Aside = err != nil || !isBlank(m)
	}
	return step
}
