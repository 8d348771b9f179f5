package cli

import (
	"errors"
	"fmt"
	"io"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/atomicfile"
	"github.com/assay-tv/assay/ir"
	"github.com/assay-tv/assay/transforms"
)

// opt holds the flags of "assay opt".
type opt struct {
	checker            checkerFlags
	output             outputFlags
	passes             []string
	path               string
	list, keepUnproved bool
}

func optCommand() *cobra.Command {
	var o opt
	cmd := &cobra.Command{
		Use:   "opt -p PASS,... FILE [-o OUT]",
		Short: "Perform passes, prove each change, and print the new module",
		Long: `Perform passes in order, and prove each function that a pass changed. A change
that is not proved is left out. If one is refuted, no module is written.

The module goes to standard output and the text report to standard error. With
-o, or with another --format, the report goes to standard output.`,
		Args: needs(0, 1),
		RunE: o.run,
	}
	o.checker.register(cmd)
	o.output.register(cmd)
	o.output.registerEvidence(cmd, &o.checker)
	cmd.Flags().StringSliceVarP(&o.passes, "passes", "p", nil, "`names` of the passes to perform, in order")
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write the module to this `file`")
	cmd.Flags().BoolVar(&o.list, "list", false, "list the passes")
	cmd.Flags().BoolVar(&o.keepUnproved, "keep-unproved", false, "keep changes that are neither proved nor refuted")
	return cmd
}

func listPasses(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, p := range transforms.All() {
		fmt.Fprintf(table, "%s\t%s\t%s\n", p.Name, p.Language(), p.Summary)
	}
	return table.Flush()
}

func (o *opt) run(cmd *cobra.Command, args []string) error {
	if o.list {
		return listPasses(cmd.OutOrStdout())
	}
	if len(args) == 0 || len(o.passes) == 0 {
		return fmt.Errorf("usage: assay %s; assay opt --list names the passes", cmd.Use)
	}
	passes := make([]transforms.Pass, len(o.passes))
	for i, name := range o.passes {
		var err error
		if passes[i], err = transforms.Lookup(name); err != nil {
			return err
		}
	}
	m, err := load(cmd, args[0])
	if err != nil {
		return err
	}
	if isBlank(m) {
		return fmt.Errorf("%s is empty", m.Name())
	}
	w := cmd.OutOrStdout()
	if o.path == "-" || o.path == "" && o.output.format == formatText {
		o.path, w = "-", cmd.ErrOrStderr()
	}
	out, err := o.output.open(cmd, w)
	if err != nil {
		return err
	}
	if m, err = o.perform(cmd, m, passes, out); err == nil {
		err = o.write(cmd, m, out)
	}
	if errors.Is(err, syscall.EPIPE) {
		out.writeErr = err
	} else if err != nil && !errors.Is(err, assay.ErrRefuted) && cmd.Context().Err() == nil {
		out.fail(err)
	}
	// A baseline may know the refutation, but the module that was asked for is missing all the same.
	if closeErr := out.close(); closeErr != nil || !errors.Is(err, assay.ErrRefuted) {
		return closeErr
	}
	return statusRefuted
}

func (o *opt) perform(cmd *cobra.Command, m *assay.Module, passes []transforms.Pass, out *output) (*assay.Module, error) {
	checker, err := o.checker.newChecker()
	if err != nil {
		return nil, err
	}
	defer checker.Close()
	defer func() { out.expect(checker.SolverError(cmd.Context())) }()
	options := assay.TransformOptions{
		KeepUnproved: o.keepUnproved,
		Note:         func(d *ir.Diagnostic) { fmt.Fprintf(cmd.ErrOrStderr(), "note: %v\n", d) },
	}
	for _, pass := range passes {
		var results []assay.Result
		m, results, err = checker.Transform(cmd.Context(), m, pass, options)
		for _, r := range results {
			out.record(r)
		}
		if err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (o *opt) write(cmd *cobra.Command, m *assay.Module, out *output) (err error) {
	switch text := m.Source().Text; o.path {
	case "":
		out.report.Module = text
	case "-":
		_, err = io.WriteString(cmd.OutOrStdout(), text)
	default:
		err = atomicfile.Write(o.path, []byte(text))
	}
	return err
}
