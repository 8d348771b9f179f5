package driver

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/assay-tv/assay/ir"
)

// Entry is one command of a compilation database, such as the compile_commands.json that CMake writes.
type Entry struct {
	// File is the source, and Dir the folder in which the command runs. Both are paths from the working folder.
	File, Dir string
	Args      []string
}

// ReadDatabase parses a compilation database. A relative "directory" starts from the given folder.
func ReadDatabase(source *ir.Source, folder string) ([]Entry, error) {
	failAt := func(offset int64, format string, args ...any) error {
		return source.Errorf(source.PosOf(int(min(max(offset, 0), int64(len(source.Text))))), format, args...)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(source.Text), new(json.RawMessage))); ok {
		return nil, failAt(syntax.Offset-1, "the compilation database is not JSON: %v", syntax)
	}
	decoder := json.NewDecoder(strings.NewReader(source.Text))
	next := func() int64 {
		return int64(len(source.Text) - len(strings.TrimLeft(source.Text[decoder.InputOffset():], ", \t\r\n")))
	}
	start := next()
	if opener, _ := decoder.Token(); opener != json.Delim('[') {
		return nil, failAt(start, "a compilation database is a list of commands, in square brackets")
	}
	var entries []Entry
	for decoder.More() {
		start = next()
		entry, err := readEntry(decoder, folder)
		if err != nil {
			return nil, failAt(start, "%v", err)
		}
		entries = append(entries, entry)
	}
	if len(entries) == 0 {
		return nil, failAt(start, "the compilation database has no entry")
	}
	return entries, nil
}

func readEntry(decoder *json.Decoder, folder string) (e Entry, err error) {
	var written struct {
		Directory, File, Command string
		Arguments                []string
	}
	if decoder.Decode(&written) != nil {
		return e, errors.New(`an entry is an object with the strings "directory" and "file", and a list "arguments" or a string "command"`)
	}
	if e.Args = written.Arguments; len(e.Args) == 0 {
		if e.Args, err = shellquote.Split(written.Command); err != nil {
			return e, errors.New(`the entry's "command" ends inside quotes, or with a backslash`)
		}
	}
	switch {
	case written.Directory == "" || written.File == "":
		return e, errors.New(`the entry needs a "directory" and a "file"`)
	case len(e.Args) == 0:
		return e, errors.New(`the entry needs "arguments" or a "command"`)
	}
	e.Dir = Compiler{Dir: folder}.path(written.Directory)
	e.File = Compiler{Dir: e.Dir}.path(written.File)
	return e, nil
}

// Compiler returns the entry's command. A program that is named by a relative path lies below the entry's folder.
func (e Entry) Compiler() Compiler {
	c := Compiler{Args: append([]string{}, e.Args...), Dir: e.Dir}
	if program, err := filepath.Abs(c.path(c.Args[0])); err == nil && strings.Contains(c.Args[0], "/") {
		c.Args[0] = program
	}
	return c
}
