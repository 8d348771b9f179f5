package driver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/assay-tv/assay/internal/plugin"
)

// rustc ships no headers for its LLVM, so the plugin is built against those of an installed LLVM with the same major and minor
// release, whose interface is the same. The option that loads it is unstable, and a stable rustc takes it only with this variable.
const (
	rustPluginFlag = "-Zllvm-plugins="
	rustUnstable   = "RUSTC_BOOTSTRAP=1"
)

const slowRustc = "large crates are far faster with assay's plugin, which needs a rustc on LLVM 22 or later, " +
	"and the headers of that release (Debian: llvm-22-dev)"

func isRustPluginFlag(arg string) bool { return strings.HasPrefix(arg, rustPluginFlag) }

// flags is [Compiler.flags] for rustc.
func (k crate) flags(ctx context.Context, folder string) []string {
	clashes := func(o rustOption) bool {
		return o.name == "-C llvm-args" && printingOption(strings.Fields(o.value)) != "" || o.name == "-Z" && strings.Contains(o.value, "plugins")
	}
	if i := slices.IndexFunc(k.options, clashes); i >= 0 {
		k.Advise("large crates are far faster with assay's plugin, which is not used beside " + strings.Join(k.options[i].words, " "))
		return k.missing(Rustc)
	}
	about := k.output(ctx, append(slices.Clone(k.Args[:k.at]), "-vV")...)
	// rustc does not tell a plugin when the back end starts, so Machine IR that assay could check needs LLVM's own flags.
	target, isCross := k.last("--target")
	if !isCross {
		target = lineAfter(about, "host: ")
	}
	if strings.Contains(target, "riscv64") || strings.HasSuffix(target, ".json") {
		return k.missing(Rustc)
	}
	var flags []string
	path, err := k.plugin(ctx, lineAfter(about, "LLVM version: "), folder)
	if err == nil {
		flags, err = k.pluginFlags(ctx, path)
	}
	switch {
	case err == nil:
		return flags
	case errors.Is(err, plugin.ErrNoHeaders):
		k.Advise(slowRustc)
	case ctx.Err() == nil:
		k.Advise(fmt.Sprintf("large crates are far faster with assay's plugin, which cannot be used: %v", err))
	}
	return k.missing(Rustc)
}

// plugin returns the path of the plugin for rustc, given the release of its LLVM, such as "22.1.2".
func (k crate) plugin(ctx context.Context, release, folder string) (string, error) {
	numbers := strings.Split(release, ".")
	if len(numbers) < 3 {
		return "", plugin.ErrNoHeaders
	}
	for _, config := range []string{"llvm-config-" + numbers[0], "llvm-config"} {
		if strings.HasPrefix(k.output(ctx, config, "--version"), numbers[0]+"."+numbers[1]+".") {
			return plugin.For(ctx, config, folder)
		}
	}
	return "", plugin.ErrNoHeaders
}

// pluginFlags returns the options with which rustc loads the plugin, and compiles a sample to the same IR as without
// it. A rustc that takes unstable options also has the defaults of a nightly one, such as another mangling of names.
func (k crate) pluginFlags(ctx context.Context, path string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	want, _, err := k.sample(ctx, nil)
	if err != nil {
		return nil, err
	}
	for _, defaults := range [][]string{{"-Zunstable-options", "-Csymbol-mangling-version=legacy"}, nil} {
		flags := append(defaults, rustPluginFlag+path)
		got, messages, err := k.sample(ctx, flags)
		if err == nil && got == want && strings.Contains(messages, "*** IR Changes After ") {
			return flags, nil
		}
		if first, _, _ := strings.Cut(strings.TrimSpace(messages), "\n"); err != nil && defaults == nil {
			return nil, fmt.Errorf("rustc did not load %s: %.200q", path, first)
		}
	}
	return nil, errors.New("rustc makes other code when it may load a plugin")
}

// sample compiles a tiny crate, with some flags that load the plugin or with none.
func (k crate) sample(ctx context.Context, flags []string) (code, messages string, err error) {
	const source = "#[inline(never)] pub fn f(x: [u64; 16], i: usize) -> Option<u64> { let y = x; y.get(i ^ 1).copied() }"
	folder, err := os.MkdirTemp("", "assay-")
	if err != nil {
		return "", "", err
	}
	defer os.RemoveAll(folder)
	options := []string{"-O", "--crate-type=lib", "--crate-name=sample", "--emit=llvm-ir", "--out-dir", folder, "-"}
	cmd := k.command(ctx, slices.Concat(k.Args[:k.at], flags, options))
	var printed strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(source), &printed
	if flags != nil {
		cmd.Env = append(cmd.Environ(), rustUnstable)
	}
	if err := cmd.Run(); err != nil {
		return "", printed.String(), fmt.Errorf("rustc fails on a sample: %w", err)
	}
	written, err := os.ReadFile(filepath.Join(folder, "sample.ll"))
	return string(written), printed.String(), err
}

// output returns what a program prints, or "" if it fails.
func (c Compiler) output(ctx context.Context, args ...string) string {
	var printed strings.Builder
	cmd := c.command(ctx, args)
	if cmd.Stdin, cmd.Stdout = nil, &printed; cmd.Run() != nil {
		return ""
	}
	return printed.String()
}

// lineAfter returns the rest of the line on which a label stands, or "".
func lineAfter(text, label string) string {
	_, rest, _ := strings.Cut(text, label)
	line, _, _ := strings.Cut(rest, "\n")
	return line
}
