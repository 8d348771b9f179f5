package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assay-tv/assay"
	"github.com/assay-tv/assay/internal/atomicfile"
	"github.com/assay-tv/assay/internal/report"
	"github.com/assay-tv/assay/internal/repro"
)

// evidence writes the files by which others can confirm a verdict.
type evidence struct {
	smtDir, reproDir string
	index            []indexEntry
	taken            map[string]bool
}

// smtIndex is the index.json of --emit-smt.
type smtIndex struct {
	Version int          `json:"version"`
	Proofs  []indexEntry `json:"proofs"`
}

// indexEntry lists the obligations of one verdict.
type indexEntry struct {
	File        string         `json:"file"`
	Function    string         `json:"function"`
	Pass        string         `json:"pass,omitempty"`
	Verdict     report.Verdict `json:"verdict"`
	Obligations []indexedFile  `json:"obligations"`
}

type indexedFile struct {
	Name string `json:"name"`
	File string `json:"file"`
}

// registerEvidence adds --emit-smt and --repro. Results must then come through output.record.
func (f *outputFlags) registerEvidence(cmd *cobra.Command, checker *checkerFlags) {
	cmd.Flags().Func("emit-smt", "write each proof's obligations as SMT-LIB files into this `folder`", func(dir string) error {
		f.evidence.smtDir, checker.options.Obligations = dir, true
		return nil
	})
	cmd.Flags().StringVar(&f.evidence.reproDir, "repro", "", "write a program that shows each counterexample into this `folder`")
}

func (e *evidence) open() error {
	e.index, e.taken = []indexEntry{}, map[string]bool{}
	for _, dir := range []string{e.smtDir, e.reproDir} {
		if dir != "" {
			if err := os.MkdirAll(dir, 0o777); err != nil {
				return err
			}
		}
	}
	return nil
}

// stem returns a file name for a result that is safe everywhere and not yet in use.
func (e *evidence) stem(r *report.Result) string {
	file, _, _ := strings.Cut(filepath.Base(r.File), ".")
	safe := strings.Map(func(c rune) rune {
		if c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '-' {
			return c
		}
		return '_'
	}, strings.TrimSuffix(fmt.Sprintf("%.40s-%.80s-%.40s", file, r.Function, r.Pass), "-"))
	safe = cmp.Or(strings.TrimLeft(safe, "-"), "function")
	stem := safe
	for n := 2; e.taken[strings.ToLower(stem)]; n++ {
		stem = fmt.Sprintf("%s-%d", safe, n)
	}
	e.taken[strings.ToLower(stem)] = true
	return stem
}

func (e *evidence) add(r assay.Result, plain *report.Result, flags []string) error {
	switch {
	case e.reproDir != "" && r.Counterexample != nil:
		plain.Repro = filepath.Join(e.reproDir, e.stem(plain))
		return writeFiles(plain.Repro, repro.Files(r, flags))
	case e.smtDir != "" && (r.Verdict == assay.Proved || r.Verdict == assay.Bounded):
		entry, stem := indexEntry{plain.File, plain.Function, plain.Pass, plain.Verdict, []indexedFile{}}, e.stem(plain)
		for i, o := range r.Obligations {
			name := fmt.Sprintf("%s.%d.smt2", stem, i+1)
			if err := atomicfile.Write(filepath.Join(e.smtDir, name), []byte(o.Script)); err != nil {
				return err
			}
			entry.Obligations = append(entry.Obligations, indexedFile{o.Name, name})
		}
		e.index = append(e.index, entry)
	}
	return nil
}

func writeFiles(dir string, files map[string]string) error {
	err := os.MkdirAll(dir, 0o777)
	for name, text := range files {
		if err == nil {
			err = atomicfile.Write(filepath.Join(dir, name), []byte(text))
		}
	}
	return err
}

func (e *evidence) close() error {
	if e.smtDir == "" {
		return nil
	}
	var index bytes.Buffer
	err := report.EncodeJSON(&index, smtIndex{1, e.index})
	return errors.Join(err, atomicfile.Write(filepath.Join(e.smtDir, "index.json"), index.Bytes()))
}
