package driver

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// silgen runs swiftc once more, up to SILGen, for the program's declarations.
// Flags can be inserted in c.Args at the given index.
func (c Compiler) silgen(ctx context.Context, at int) (string, error) {
	dir, err := os.MkdirTemp("", "assay-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	args, path := append(slices.Clone(c.Args[:at]), "-emit-silgen"), ""
	for i := at; i < len(c.Args); i++ {
		switch arg := c.Args[i]; {
		case arg == "-o" && i+1 < len(c.Args):
			// swiftc may name the module after its output, and that name is part of every symbol.
			if i++; c.Args[i] != "-" {
				path = filepath.Join(dir, filepath.Base(c.Args[i]))
			}
		case arg == "-output-file-map", arg == "-Xllvm", strings.HasPrefix(arg, "-emit-") && strings.HasSuffix(arg, "-path"):
			i++
		case arg != "-c" && arg != "-S" && !strings.HasPrefix(arg, "-emit-"):
			args = append(args, arg)
		}
	}
	if !slices.Contains(args, "-frontend") {
		// Otherwise each file of the module would have an output of its own.
		args = append(args, "-whole-module-optimization")
	}
	if path != "" {
		args = append(args, "-o", path)
	}
	var messages tail
	var printed strings.Builder
	cmd := c.command(ctx, args)
	cmd.Stdout, cmd.Stderr = &printed, &messages
	if err := cmd.Run(); err != nil {
		return "", &Failure{c.Args[0], err, string(messages)}
	}
	if path == "" {
		return printed.String(), nil
	}
	written, err := os.ReadFile(path)
	return string(written), err
}
