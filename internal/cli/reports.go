package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assay-tv/assay/internal/atomicfile"
	"github.com/assay-tv/assay/internal/report"
)

// format is a form of report.
type format uint8

const (
	formatText format = iota
	formatJSON
	formatSARIF
	formatJUnit
	formatHTML
)

func formatNames() []string      { return []string{"text", "json", "sarif", "junit", "html"} }
func formatExtensions() []string { return []string{".txt", ".json", ".sarif", ".xml", ".html"} }

func (f format) write(w io.Writer, r *report.Report, text report.Text) error {
	return []func(io.Writer, *report.Report) error{
		formatText: text.Write, formatJSON: report.WriteJSON, formatSARIF: report.WriteSARIF,
		formatJUnit: report.WriteJUnit, formatHTML: report.WriteHTML,
	}[f](w, r)
}

// reportFile is one --report.
type reportFile struct {
	format format
	path   string
}

// parseReportFile reads "FORMAT=FILE", or a file whose extension gives the
// format. It makes the file's folder, so that a bad path fails before the work.
func parseReportFile(spec string) (reportFile, error) {
	name, path, _ := strings.Cut(spec, "=")
	i := slices.Index(formatNames(), name)
	if i < 0 || path == "" {
		path, i = spec, slices.Index(formatExtensions(), filepath.Ext(spec))
	}
	if i < 0 {
		return reportFile{}, fmt.Errorf("--report %s: write FORMAT=FILE, or end the name in one of %s", spec, strings.Join(formatExtensions(), " "))
	}
	return reportFile{format(i), path}, os.MkdirAll(filepath.Dir(path), 0o777)
}

func (f reportFile) write(r *report.Report, text report.Text) error {
	var content bytes.Buffer
	text.Color = false
	placed := *r
	placed.Base = wayBack(filepath.Dir(f.path))
	if err := f.format.write(&content, &placed, text); err != nil {
		return err
	}
	return atomicfile.Write(f.path, content.Bytes())
}

// wayBack returns the path from a folder to the working one, or "" if they are the same.
func wayBack(folder string) string {
	here, hereErr := realPath(".")
	there, thereErr := realPath(folder)
	way, err := filepath.Rel(there, here)
	if errors.Join(hereErr, thereErr, err) != nil || way == "." {
		return ""
	}
	return filepath.ToSlash(way)
}

// realPath returns an absolute path without symbolic links.
func realPath(path string) (string, error) {
	here, err := os.Getwd()
	if !filepath.IsAbs(path) {
		// To clean the path first would take a ".." through a link the wrong way.
		path = here + string(filepath.Separator) + path
	}
	real, linkErr := filepath.EvalSymlinks(path)
	return real, errors.Join(err, linkErr)
}
