package report

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// WriteAnnotations writes the commands by which GitHub Actions marks lines of a change.
func WriteAnnotations(w io.Writer, r *Report) error {
	var out strings.Builder
	for i := range r.Results {
		if result := &r.Results[i]; result.Fails {
			out.WriteString(annotation("error", result.Location, string(result.Verdict)+": "+result.Title(), result.explanation()))
		}
	}
	for _, gap := range r.Gaps() {
		level := "notice"
		if gap.Fails() {
			level = "error"
		}
		out.WriteString(annotation(level, Location{}, "assay", gap.Title()+"\n"+gap.Names(namesInBrief)))
	}
	if r.Interrupted {
		out.WriteString(annotation("error", Location{}, "assay", interruptedNotice))
	}
	for _, e := range r.Errors {
		out.WriteString(annotation("error", e.Location, "assay", Printable(e.Message)))
	}
	for _, e := range r.Stale {
		out.WriteString(annotation("warning", Location{}, "assay", Printable(e.StaleNotice())))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

const interruptedNotice = "the run was interrupted, so the rest was not checked"

// inWorkspace returns a path as GitHub wants it, from the root of the checkout. Elsewhere it stays as it is.
func inWorkspace(path string) string {
	root := os.Getenv("GITHUB_WORKSPACE")
	absolute, err := filepath.Abs(path)
	if root == "" || err != nil {
		return path
	}
	if relative, err := filepath.Rel(root, absolute); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

func annotation(level string, at Location, title, message string) string {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace
	property := func(s string) string { return strings.NewReplacer(":", "%3A", ",", "%2C").Replace(data(Printable(s))) }
	place := ""
	if at.File != "" {
		place = "file=" + property(inWorkspace(at.File)) + ","
	}
	if at.Line > 0 {
		place += fmt.Sprintf("line=%d,col=%d,", at.Line, max(at.Column, 1))
	}
	return fmt.Sprintf("::%s %stitle=%s::%s\n", level, place, property(title), data(message))
}
