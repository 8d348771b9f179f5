package cache_test

import (
	"os"
	"testing"
	"testing/fstest"

	"github.com/assay-tv/assay/internal/cache"
)

// Builds of different ages may share a folder, so the layout of an entry is fixed.
func TestAStoredEntryOpens(t *testing.T) {
	const name = "2c/70e12b7a0646f92279f427c7b38e7334d8e5389cff167a1dc30e73f826b683"
	const entry = "8dde68534bb37872dba6a299303cbb15d59db25c72302e88ddf6892b3341c662\na verdict"
	root := t.TempDir()
	if err := os.CopyFS(root, fstest.MapFS{name: {Data: []byte(entry)}}); err != nil {
		t.Fatal(err)
	}
	dir, err := cache.Open(root)
	if err != nil {
		t.Fatal(err)
	}
	if data, ok := dir.Get("key"); !ok || string(data) != "a verdict" {
		t.Errorf("got %q, %v", data, ok)
	}
}
