package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/child"
	"github.com/assay-tv/assay/internal/driver"
	"github.com/assay-tv/assay/internal/reduce"
	"github.com/assay-tv/assay/internal/report"
)

// compilerTimeout bounds one run of a compiler, since an edit may make it loop.
const compilerTimeout = time.Minute

// reduction holds the flags of "assay reduce".
type reduction struct {
	checker checkerFlags
	pairing pairingFlags
	folder  string
}

func reduceCommand() *cobra.Command {
	var r reduction
	cmd := &cobra.Command{
		Use:   "reduce SRC [TGT | -- COMMAND...]",
		Short: "Shrink a refuted pair, or an input that a compiler gets wrong",
		Long: `Shrink the first refuted function to a few instructions that fail in the same way.

With a command, SRC is shrunk for as long as the command miscompiles it. The
command gets each candidate in place of its argument SRC, or else as its last
argument. For LLVM IR under opt, clang or llc, the same pass must go wrong. Any
other command must print the new module on standard output.

The files go to the folder of -o, or else to standard output. Ctrl-C keeps the
smallest case so far.`,
		Example: `  assay reduce before.ll after.ll -o small
  assay reduce input.ll -- opt -passes=instcombine`,
		Args: needs(1, -1),
		RunE: r.run,
	}
	r.checker.register(cmd)
	r.pairing.register(cmd)
	cmd.Flags().StringVarP(&r.folder, "output", "o", "", "write the reduced files into this `folder`")
	return cmd
}

func (r *reduction) run(cmd *cobra.Command, args []string) error {
	files, command := args, []string(nil)
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		files, command = args[:dash], args[dash:]
	}
	if len(files) == 0 || len(files) > 2 || command != nil && (len(files) != 1 || len(command) == 0) {
		return usageError(cmd)
	}
	checker, err := r.checker.newChecker()
	if err != nil {
		return err
	}
	defer checker.Close()
	var first, last reduce.Case
	if command == nil {
		first, last, err = r.reducePair(cmd, checker, append(files, ""))
	} else {
		first, last, err = r.reduceInput(cmd, checker, files[0], command)
	}
	if err := cmp.Or(checker.SolverError(cmd.Context()), err, r.pairing.only.unmatched()); err != nil {
		return err
	}
	return r.write(cmd, first, last)
}

// firstRefuted also returns a function that checks a smaller pair. A proof may
// cost far more than the counterexample did, and is of no use, so it is cut short.
func firstRefuted(ctx context.Context, checker *assay.Checker, pairs []assay.Pair) (assay.Result, func(assay.Pair) assay.Result, error) {
	for r := range checker.CheckAll(ctx, slices.Values(pairs)) {
		if r.Counterexample != nil {
			return r, func(pair assay.Pair) assay.Result {
				ctx, cancel := context.WithTimeout(ctx, time.Second+4*r.Time)
				defer cancel()
				return checker.Check(ctx, pair)
			}, nil
		}
	}
	return assay.Result{}, nil, fmt.Errorf("there is nothing to reduce: no function of %d has a counterexample", len(pairs))
}

func (r *reduction) reducePair(cmd *cobra.Command, checker *assay.Checker, files []string) (first, last reduce.Case, err error) {
	pairs, _, err := r.pairing.load(cmd, filePair{files[0], files[1]})
	if err != nil {
		return first, last, err
	}
	result, check, err := firstRefuted(cmd.Context(), checker, pairs)
	if err != nil {
		return first, last, err
	}
	first = reduce.Case{Functions: []assay.Function{result.Pair.Source, result.Pair.Target}, Result: result}
	return first, reduce.Reduce(cmd.Context(), first, func(sides []assay.Function) assay.Result {
		return check(assay.Pair{Source: sides[0], Target: sides[1]})
	}), nil
}

func (r *reduction) reduceInput(cmd *cobra.Command, checker *assay.Checker, path string, command []string) (first, last reduce.Case, err error) {
	input, err := load(cmd, path)
	if err != nil {
		return first, last, err
	}
	c := compiler{command: command, placeholder: path}
	if c.folder, err = os.MkdirTemp("", "assay-reduce-"); err != nil {
		return first, last, err
	}
	defer os.RemoveAll(c.folder)
	steps, err := c.steps(cmd.Context(), input)
	if err != nil {
		return first, last, err
	}
	var pairs []assay.Pair
	for _, s := range steps {
		if _, err := input.Function(s.Pair.Source.Name()); err == nil && r.pairing.only.takes(s.Pair.Source.Name()) {
			pairs = append(pairs, s.Pair)
		}
	}
	result, check, err := firstRefuted(cmd.Context(), checker, pairs)
	if err != nil {
		return first, last, err
	}
	result.Pass = steps[slices.IndexFunc(steps, func(s driver.Step) bool { return s.Pair == result.Pair })].Pass
	function, _ := input.Function(result.Pair.Source.Name())
	first = reduce.Case{Functions: []assay.Function{function}, Result: result}
	return first, reduce.Reduce(cmd.Context(), first, func(only []assay.Function) assay.Result {
		if checker.Verify(cmd.Context(), only[0]).Verdict == assay.Refuted {
			return assay.Result{}
		}
		steps, _ := c.steps(cmd.Context(), only[0].Module())
		for _, s := range steps {
			if s.Pass == result.Pass && s.Pair.Source.Name() == function.Name() {
				if again := check(s.Pair); again.Verdict == assay.Refuted {
					again.Pass = s.Pass
					return again
				}
			}
		}
		return assay.Result{}
	}), nil
}

// compiler is a command that reads a module from a file.
type compiler struct {
	command     []string
	placeholder string // the argument that stands for the file
	folder      string
}

// steps returns what each pass did to LLVM IR, if the compiler can tell, or else what the whole command did.
func (c compiler) steps(ctx context.Context, m *assay.Module) (steps []driver.Step, err error) {
	path := filepath.Join(c.folder, "input"+m.Language().Extension())
	if err := os.WriteFile(path, []byte(m.Source().Text), 0o666); err != nil {
		return nil, err
	}
	args := slices.Clone(c.command)
	if i := slices.Index(args, c.placeholder); i > 0 && c.placeholder != standardInput {
		args[i] = path
	} else {
		args = append(args, path)
	}
	ctx, cancel := context.WithTimeout(ctx, compilerTimeout)
	defer cancel()
	if tool := (driver.Compiler{Args: args}); m.Language() == assay.LLVM && tool.IsKnown() {
		_, err = tool.Steps(ctx, func(s driver.Step) bool {
			if s.Err == nil && s.Skipped == "" {
				steps = append(steps, s)
			}
			return true
		})
		return steps, err
	}
	pairs, err := pairWithOutput(ctx, m, args)
	for _, pair := range pairs {
		steps = append(steps, driver.Step{Pair: pair})
	}
	return steps, err
}

// pairWithOutput pairs a module with the one that a command prints.
func pairWithOutput(ctx context.Context, m *assay.Module, args []string) ([]assay.Pair, error) {
	var printed, complaint bytes.Buffer
	process := child.Command(ctx, args...)
	process.Stdout, process.Stderr = &printed, &complaint
	if err := process.Run(); err != nil {
		return nil, fmt.Errorf("%s failed (%w): %.500s", args[0], err, strings.Join(strings.Fields(complaint.String()), " "))
	}
	if printed.Len() == 0 {
		return nil, errors.New("the command printed no module; give it -o -")
	}
	output, err := assay.ParseAs(m.Language(), "output of "+filepath.Base(args[0]), printed.Bytes())
	if err != nil {
		return nil, err
	}
	return assay.Pairs(m, output)
}

// write saves the reduced pair, and shows its counterexample under the names of the new files.
func (r *reduction) write(cmd *cobra.Command, first, last reduce.Case) error {
	source, target := last.Result.Pair.Source.Module(), last.Result.Pair.Target.Module()
	extension := source.Language().Extension()
	names := map[*assay.Module]string{source: "source" + extension, target: "target" + extension}
	if source == target {
		names[source] = "pair" + extension
	}
	modules := slices.Compact([]*assay.Module{source, target})
	if input := last.Functions[0].Module(); input != source {
		names[input], modules = "input"+input.Language().Extension(), append([]*assay.Module{input}, modules...)
	}
	files, text := map[string]string{}, ""
	for _, m := range modules {
		comment := map[assay.Language]string{assay.LLVM: ";", assay.SIL: "//", assay.MIR: "#"}[m.Language()]
		files[names[m]] = m.Source().Text
		text += fmt.Sprintf("%s ==== %s\n%s", comment, names[m], m.Source().Text)
	}
	var err error
	if r.folder != "" {
		err = writeFiles(r.folder, files)
	} else {
		_, err = io.WriteString(cmd.OutOrStdout(), text)
	}
	if err != nil {
		return err
	}
	result := report.FromResult(last.Result)
	sourcePath, targetPath := filepath.Join(r.folder, names[source]), filepath.Join(r.folder, names[target])
	result.Location.File, result.Counterexample.Source.File, result.Counterexample.Target.File = targetPath, sourcePath, targetPath
	w := cmd.ErrOrStderr()
	_, err = fmt.Fprintf(w, "%sreduced from %d instructions to %d\n", new(outputFlags).textFor(w).Result(&result), first.Size(), last.Size())
	return err
}
