package arc_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/assay-tv/assay/internal/testtool"
)

// TestSwiftRejectsWhatIsIllFormed has Swift's verifier judge the targets that are refuted as ill-formed, and their right twins.
func TestSwiftRejectsWhatIsIllFormed(t *testing.T) {
	swiftc := testtool.Path(t, "swiftc")
	for _, c := range readTwinsIn(t, "illformed.txt") {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			verify := func(text string) ([]byte, error) {
				path := filepath.Join(t.TempDir(), "main.sil")
				if err := os.WriteFile(path, []byte(expand(t, text)), 0o644); err != nil {
					t.Fatal(err)
				}
				return exec.CommandContext(t.Context(), swiftc, "-frontend", "-emit-sil", "-sil-verify-all", path, "-o", os.DevNull).CombinedOutput()
			}
			if output, err := verify(c.texts[1]); err != nil {
				t.Errorf("Swift rejects the right target: %v\n%.600s", err, output)
			}
			if _, err := verify(c.texts[2]); err == nil {
				t.Error("Swift accepts the wrong target")
			}
		})
	}
}
