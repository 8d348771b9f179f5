package driver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/assay-tv/assay/internal/plugin"
)

// pluginVariable names the environment variable that holds the folder for the plugin, or "off".
const pluginVariable = "ASSAY_PLUGIN"

// passesVariable names the environment variable that tells the plugin the words of --pass.
const passesVariable = "ASSAY_PLUGIN_PASSES"

// This is the advice for a compilation whose every dump holds the whole module.
const (
	slowCompiler = "large files are far faster with assay's plugin, which needs clang or opt 22 or later, with its headers (Debian: llvm-22-dev)"
	slowLog      = "large files are far faster without a log: assay passes -- COMMAND has clang or opt 22 write only what changed"
)

// flags returns what to add to the command to see its steps. That is the plugin if it can be had, and else LLVM's own printing.
func (c Compiler) flags(ctx context.Context, tool Tool, at int) []string {
	folder := os.Getenv(pluginVariable)
	if c.Advise == nil || folder == "off" || c.PrintAll || tool != Clang && tool != Opt && tool != Rustc {
		return c.missing(tool)
	}
	if tool == Rustc {
		return c.crate(at).flags(ctx, folder)
	}
	if option := printingOption(WithoutResponseFiles(c.Args)); option != "" {
		c.Advise("large files are far faster with assay's plugin, which is not used beside " + option)
		return c.missing(tool)
	}
	command := c.Args[:at]
	if command[at-1] == "-cc1" {
		command = command[:at-1]
	}
	path, err := plugin.For(ctx, command[len(command)-1], folder)
	flag := "-fpass-plugin=" + path
	if tool == Opt {
		flag = "-load-pass-plugin=" + path
	}
	if err == nil {
		err = c.tryPlugin(ctx, tool, append(slices.Clip(command), flag))
	}
	switch {
	case err == nil:
		return []string{flag}
	case errors.Is(err, plugin.ErrNoHeaders):
		c.Advise(slowCompiler)
	case ctx.Err() == nil:
		c.Advise(fmt.Sprintf("large files are far faster with assay's plugin, which cannot be used: %v", err))
	}
	return c.missing(tool)
}

// printingOption returns an option by which the command has LLVM print IR, or an empty string. Such dumps would mix with the plugin's.
func printingOption(args []string) string {
	for _, arg := range args {
		option := strings.TrimLeft(strings.TrimPrefix(arg, "-mllvm="), "-")
		if option != arg && hasAnyPrefix(option, "print-changed", "print-before", "print-after", "print-module-scope", "print-isel-input") ||
			hasFilter([]string{arg}) {
			return arg
		}
	}
	return ""
}

// tryPlugin has the command optimise a tiny module. The real run cannot tell, since it may not be repeated if it reads a stream.
func (c Compiler) tryPlugin(ctx context.Context, tool Tool, command []string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	options := []string{"-passes=instsimplify", "-disable-output"}
	if tool == Clang {
		options = []string{"-w", "-O1", "-S", "-emit-llvm", "-o", "-", "-x", "ir", "-"}
	}
	var messages tail
	cmd := c.command(ctx, slices.Concat(command, options))
	cmd.Stdin, cmd.Stderr = strings.NewReader("define i8 @f(i8 %x) {\n  %r = add i8 %x, 0\n  ret i8 %r\n}\n"), &messages
	err := cmd.Run()
	if err == nil && strings.Contains(string(messages), "*** IR Changes After ") {
		return nil
	}
	_, path, _ := strings.Cut(command[len(command)-1], "=")
	first, _, _ := strings.Cut(strings.TrimSpace(string(messages)), "\n")
	return fmt.Errorf("%s did not load (delete it to build it again): %.200q", path, first)
}
