package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay/internal/baseline"
	"github.com/assay-tv/assay/internal/driver"
	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/internal/shard"
)

func mergeCommand() *cobra.Command {
	var flags outputFlags
	cmd := &cobra.Command{
		Use:   "merge REPORT.json...",
		Short: "Join the JSON reports of shards, or turn one into another format",
		Long: `Join JSON reports into one, in any format. The shards of a job give the report
and the exit status of an unsharded run; if one is missing, the status is 2.`,
		Example: "  assay merge shard-*.json --report assay.html",
		Args:    needs(1, -1),
		RunE:    func(cmd *cobra.Command, args []string) error { return merge(cmd, &flags, args) },
	}
	flags.register(cmd)
	return cmd
}

func merge(cmd *cobra.Command, flags *outputFlags, args []string) error {
	paths, err := expandAll(args, func(path string) bool { return filepath.Ext(path) == ".json" })
	if err != nil {
		return err
	}
	parts := make([]shard.Part, len(paths))
	for i, path := range paths {
		r, err := readReport(cmd, path)
		if err != nil {
			return err
		}
		if path != standardInput {
			rebase(r, filepath.Dir(path))
		}
		parts[i] = shard.Part{Path: path, Report: r}
	}
	whole, err := shard.Merge(parts)
	if err != nil {
		return err
	}
	out, err := flags.open(cmd, cmd.OutOrStdout())
	if err != nil {
		return err
	}
	for _, r := range whole.Results {
		if cmd.Flags().Changed("allow") {
			r.Allowed = flags.allow.covers(r.KnownIssue)
		}
		if cmd.Flags().Changed("fail-on") {
			out.addAs(r, flags.failOn.fails(r.Verdict))
		} else {
			out.addAs(r, r.Fails || r.Known || r.Verdict == report.Refuted)
		}
	}
	for _, u := range whole.Unchecked {
		if cmd.Flags().Changed("fail-on") {
			out.skipAs(u, u.Asked && flags.failOn.fails(report.NotChecked))
		} else {
			out.skipAs(u, u.Fails || u.Known)
		}
	}
	out.report.Partial = whole.Partial
	for _, e := range whole.Errors {
		out.failWith(e)
	}
	// No one part of a build can tell that the whole of it had nothing to check.
	isBuild := whole.Skipped[driver.NotOptimised] > 0 || parts[0].Shard != nil && parts[0].Shard.ByFile || whole.Partial && parts[0].Shard == nil
	if isBuild && out.idle() {
		out.fail(errors.New("no step to check: no optimised compilation changed a function that is asked for"))
	}
	out.report.Skipped, out.report.Stale = whole.Skipped, baseline.Sorted(whole.Stale)
	return out.close()
}

// rebase makes the paths of a report that lies in a folder start from the working one. A path stays as
// it is if the file is not where the run saw it, as when the report has come from another machine.
func rebase(r *report.Report, folder string) {
	base, err := realPath(folder + string(filepath.Separator) + filepath.FromSlash(r.Base))
	if here, _ := realPath("."); err != nil || base == here {
		return
	}
	move := func(paths ...*string) {
		for _, path := range paths {
			moved := filepath.Join(base, *path)
			if info, err := os.Stat(moved); err == nil && info.Mode().IsRegular() && !filepath.IsAbs(*path) {
				*path = fromHere(moved)
			}
		}
	}
	for i := range r.Results {
		result := &r.Results[i]
		move(&result.File, &result.TargetFile, &result.Unit, &result.Location.File)
	}
	for i := range r.Unchecked {
		move(&r.Unchecked[i].File)
	}
}

func readReport(cmd *cobra.Command, path string) (*report.Report, error) {
	in := cmd.InOrStdin()
	if path != standardInput {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		in = f
	}
	r, err := report.ReadJSON(in)
	if err != nil {
		return nil, fmt.Errorf("%s is not a report of assay: %w", path, err)
	}
	return r, nil
}
