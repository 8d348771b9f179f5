package plugin

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// toolchain makes an LLVM whose clang++ is a script, which first adds a line to the file "builds". It returns the folder of its programs.
func toolchain(t *testing.T, script string) string {
	root := t.TempDir()
	for name, text := range map[string]string{
		"include/llvm/Plugins/PassPlugin.h": "",
		"bin/llvm-config":                   "#!/bin/sh\necho OFF\n",
		"bin/clang++":                       "#!/bin/sh\necho >>\"$(dirname \"$0\")/builds\"\nfor output; do [ \"$last\" = -o ] && break; last=$output; done\n" + script,
	} {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o777)); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(root, "bin")
}

func mustHaveBuiltOnce(t *testing.T, bin string) {
	if builds, err := os.ReadFile(filepath.Join(bin, "builds")); string(builds) != "\n" {
		t.Errorf("there were %d builds: %v", len(builds), err)
	}
}

func TestOnlyOneOfManyBuildsAndNoneSeesHalfAPlugin(t *testing.T) {
	bin, folder := toolchain(t, `printf half >"$output"; sleep 0.3; printf ' and half' >>"$output"`), t.TempDir()
	var jobs sync.WaitGroup
	for range 8 {
		jobs.Go(func() {
			path, err := For(t.Context(), filepath.Join(bin, "clang++"), folder)
			if data, _ := os.ReadFile(path); err != nil || string(data) != "half and half" {
				t.Errorf("the plugin holds %q: %v", data, err)
			}
		})
	}
	jobs.Wait()
	mustHaveBuiltOnce(t, bin)
}

func TestAFailureToBuildIsToldEachTimeButTriedOnce(t *testing.T) {
	bin, folder := toolchain(t, "echo no such header >&2; exit 1"), t.TempDir()
	for range 2 {
		if _, err := For(t.Context(), filepath.Join(bin, "clang++"), folder); err == nil || !strings.Contains(err.Error(), "did not build") {
			t.Errorf("the error is %v", err)
		}
	}
	mustHaveBuiltOnce(t, bin)
}
