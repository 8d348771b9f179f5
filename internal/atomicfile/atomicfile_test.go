package atomicfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/assay-tv/assay/internal/atomicfile"
)

func TestWriteKeepsLinksAndPermissions(t *testing.T) {
	file, link := filepath.Join(t.TempDir(), "file"), filepath.Join(t.TempDir(), "link")
	for _, err := range []error{os.WriteFile(file, []byte("old"), 0o600), os.Symlink(file, link), atomicfile.Write(link, []byte("new"))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	data, _ := os.ReadFile(file)
	if info, _ := os.Stat(file); string(data) != "new" || info.Mode().Perm() != 0o600 {
		t.Errorf("the file holds %q with mode %v", data, info.Mode())
	}
}
