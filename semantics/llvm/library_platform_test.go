package llvm

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
)

// A function that is no part of ISO C must not be taken for the library's where LLVM says that the system lacks it.
func TestLibraryExtensionsAreThoseOfLLVM(t *testing.T) {
	checker := testtool.Path(t, "llvm-tli-checker-22")
	for triple := range strings.FieldsSeq(`x86_64 x86_64-unknown-linux-gnu x86_64-unknown-linux-musl arm64-apple-macosx14 x86_64-unknown-freebsd
		x86_64-pc-windows-msvc x86_64-w64-windows-gnu wasm32-unknown-emscripten x86_64-scei-ps4 powerpc64-ibm-aix nvptx64-nvidia-cuda amdgcn-amd-amdhsa`) {
		dump, err := exec.Command(checker, "--dump-tli", "--triple="+triple).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, group := range libraryExtensions {
			for name := range strings.FieldsSeq(group.functions) {
				if hasLibraryFunction(triple, name) && !strings.Contains(string(dump), "  available: '"+name+"'") {
					t.Errorf("%s has no %s", triple, name)
				}
			}
		}
	}
}
