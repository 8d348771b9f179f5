package report

import (
	"fmt"
	"io"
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
	for _, e := range r.Errors {
		out.WriteString(annotation("error", e.Location, "assay", Printable(e.Message)))
	}
	for _, e := range r.Stale {
		out.WriteString(annotation("warning", Location{}, "assay", Printable(e.StaleNotice())))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func annotation(level string, at Location, title, message string) string {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace
	property := func(s string) string { return strings.NewReplacer(":", "%3A", ",", "%2C").Replace(data(Printable(s))) }
	place := ""
	if at.File != "" {
		place = "file=" + property(at.File) + ","
	}
	if at.Line > 0 {
		place += fmt.Sprintf("line=%d,col=%d,", at.Line, max(at.Column, 1))
	}
	return fmt.Sprintf("::%s %stitle=%s::%s\n", level, place, property(title), data(message))
}
