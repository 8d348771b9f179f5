package cli

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/driver"
	"github.com/assay-tv/assay/internal/report"
)

// origin is where code came from, in the terms of a [report.Result].
type origin struct{ file, input, unit string }

func originOfModule(m *assay.Module) origin {
	if name := m.Name(); !report.IsStream(name) {
		return origin{file: name}
	}
	return originOfStream(m.Name(), driver.Digest(m.Source().Text), m.Name() == report.StandardInput)
}

// originOfUnit takes whether the compiler has assay's standard input for its own.
func originOfUnit(u driver.Unit, sharesInput bool) origin {
	switch {
	case u.Content != "":
		return originOfStream(u.Name, u.Content, sharesInput)
	case u.Path != "":
		return origin{file: u.Path, unit: u.Name}
	}
	return origin{file: u.Name, input: report.InputByName + url.PathEscape(u.Name)}
}

func originOfStream(name, digest string, isStandardInput bool) origin {
	o := origin{file: report.StandardInput, input: report.InputByContent + digest, unit: name}
	if strings.HasPrefix(name, "/") && report.IsStream(name) {
		o.file = name
	} else if isStandardInput {
		o.file = cmp.Or(fileOnStandardInput(), o.file)
	}
	return o
}

// fileOnStandardInput returns the file that the shell has opened for "< test.ll", if the system tells.
func fileOnStandardInput() string {
	path, _ := os.Readlink("/proc/self/fd/0")
	named, err := os.Stat(path)
	open, _ := os.Stdin.Stat()
	if err != nil || !named.Mode().IsRegular() || !os.SameFile(named, open) {
		return ""
	}
	return fromHere(path)
}

// fromHere returns a real path as a relative one, if it is below the working folder.
func fromHere(path string) string {
	here, _ := realPath(".") // on failure there is no relative path
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// label puts a result under this origin.
func (o origin) label(r *report.Result) {
	if r.Location.File == r.File {
		r.Location.File = o.file
	}
	r.File, r.Input = o.file, o.input
	if o.unit != o.file {
		r.Unit = o.unit
	}
}

func (o origin) unchecked(reason, function string, asked bool) report.Unchecked {
	return report.Unchecked{Reason: reason, File: o.file, Input: o.input, Function: function, Asked: asked}
}
