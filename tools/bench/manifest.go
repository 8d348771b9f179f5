package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

type corpus struct {
	name string
	jobs []job
}

func (c corpus) isLLVM() bool { return filepath.Ext(c.jobs[0].files[0]) == ".ll" }

// A job is one process: a file or a pair of files, and the cases in it.
type job struct {
	files, flags []string
	cases        []testCase
}

// A label is what a manifest expects of a case.
type label string

const (
	correct   label = "correct"
	incorrect label = "incorrect"
	presumed  label = "presumed"
	disputed  label = "disputed" // the manifest's label is known to be wrong
)

// wholeFile stands for a function in a manifest, and means the worst verdict in the file.
const wholeFile = "*"

type testCase struct {
	name, function string
	label          label
	hasLoop        bool
}

func readCorpora(root string, only []string, disputedFile string, every int) ([]corpus, error) {
	rows, err := readTable(disputedFile)
	if err != nil {
		return nil, err
	}
	isDisputed := map[string]bool{}
	for _, row := range rows {
		isDisputed[row["case"]] = true
	}
	if len(only) == 0 {
		entries, _ := os.ReadDir(root)
		for _, e := range entries {
			if _, err := os.Stat(filepath.Join(root, e.Name(), "cases.tsv")); err == nil {
				only = append(only, e.Name())
			}
		}
	}
	if len(only) == 0 {
		return nil, fmt.Errorf("no folder in %s has a cases.tsv; name the corpora's folder with --root", root)
	}
	var corpora []corpus
	for _, name := range only {
		jobs, err := readJobs(filepath.Join(root, name), isDisputed)
		if err != nil {
			return nil, err
		}
		c := corpus{name: name}
		for chunk := range slices.Chunk(jobs, every) {
			c.jobs = append(c.jobs, chunk[0])
		}
		corpora = append(corpora, c)
	}
	return corpora, nil
}

func readJobs(dir string, isDisputed map[string]bool) ([]job, error) {
	manifest := filepath.Join(dir, "cases.tsv")
	rows, err := readTable(manifest)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s lists no case", manifest)
	}
	var jobs []job
	index := map[[3]string]int{}
	for _, row := range rows {
		key := [3]string{row["src"], row["tgt"], row["args"]}
		if _, ok := index[key]; !ok {
			j := job{files: []string{filepath.Join(dir, row["src"])}}
			if row["tgt"] != "-" {
				j.files = append(j.files, filepath.Join(dir, row["tgt"]))
			}
			if row["args"] != "-" {
				j.flags = strings.Fields(row["args"])
			}
			index[key] = len(jobs)
			jobs = append(jobs, j)
		}
		c := testCase{
			name:     filepath.Base(dir) + "/" + row["src"] + ":" + row["function"],
			function: row["function"],
			label:    label(row["expect"]),
			hasLoop:  slices.Contains(strings.Split(row["tags"], ","), "loop"),
		}
		if isDisputed[c.name] {
			c.label = disputed
		}
		jobs[index[key]].cases = append(jobs[index[key]].cases, c)
	}
	return jobs, nil
}

// readTable reads tab-separated rows, which know no quoting, by the column names in the first.
func readTable(path string) ([]map[string]string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	lines := strings.Split(strings.TrimRight(string(text), "\n"), "\n")
	columns := strings.Split(lines[0], "\t")
	var rows []map[string]string
	for i, line := range lines[1:] {
		fields := strings.Split(line, "\t")
		if len(fields) != len(columns) {
			return nil, fmt.Errorf("%s:%d: %d columns, not %d", path, i+2, len(fields), len(columns))
		}
		row := map[string]string{}
		for k, column := range columns {
			row[column] = fields[k]
		}
		rows = append(rows, row)
	}
	return rows, nil
}
