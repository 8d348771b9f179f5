package driver

import (
	"bytes"
	"os"
	"slices"
	"strings"
)

// Some options of a compiler keep passes out of its log, which then bears no trace of them.

const leftOutByFilter = "passes whose dumps a filter of the compiler left out"

// WithoutResponseFiles puts the words of each @FILE in its place. It leaves one that needs
// quotes to be understood, and one that is no regular file, since a pipe can be read only once.
func WithoutResponseFiles(args []string) (plain []string) {
	for _, arg := range args {
		if path, ok := strings.CutPrefix(arg, "@"); ok {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				if data, err := os.ReadFile(path); err == nil && !bytes.ContainsAny(data, "\"'\\\x00") {
					plain = append(plain, strings.Fields(string(data))...)
					continue
				}
			}
		}
		plain = append(plain, arg)
	}
	return plain
}

// hasFilter reports whether a command prints only some functions or passes.
func hasFilter(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		option := strings.TrimLeft(strings.TrimPrefix(arg, "-mllvm="), "-")
		return option != arg && hasAnyPrefix(option, "filter-print-funcs", "filter-passes", "sil-print-function")
	})
}

// optimisesWhenLinking reports whether clang has the linker run passes, which it does not tell to print.
func optimisesWhenLinking(args []string) (lto bool) {
	for _, arg := range args {
		switch {
		case slices.Contains([]string{"-c", "-S", "-E", "-fsyntax-only", "-cc1"}, arg):
			return false
		case arg == "-flto", strings.HasPrefix(arg, "-flto="), arg == "-fno-lto":
			lto = arg != "-fno-lto"
		}
	}
	return lto
}
