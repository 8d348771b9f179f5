// Package cache keeps byte strings in a folder, which processes may share.
// An entry appears whole or not at all, and a damaged one counts as absent.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"

	"github.com/assay-tv/assay/internal/atomicfile"
)

// Dir is a cache.
type Dir struct{ root string }

// Open creates the folder if it does not exist.
func Open(root string) (*Dir, error) {
	if err := os.MkdirAll(root, 0o777); err != nil {
		return nil, fmt.Errorf("cannot use the cache: %w", err)
	}
	return &Dir{root}, nil
}

func (d *Dir) path(key string) string {
	name := sha256.Sum256([]byte(key))
	return filepath.Join(d.root, hex.EncodeToString(name[:1]), hex.EncodeToString(name[1:]))
}

// seal binds data to its key, so that a file under the wrong name is damage too.
func seal(key string, data []byte) []byte {
	return fmt.Appendf(nil, "%x", sha256.Sum256(append(fmt.Appendf(nil, "%q", key), data...)))
}

// Get returns what was put under key.
func (d *Dir) Get(key string) (data []byte, ok bool) {
	entry, err := os.ReadFile(d.path(key))
	sum, data, _ := bytes.Cut(entry, []byte("\n"))
	if err != nil || !bytes.Equal(sum, seal(key, data)) {
		return nil, false
	}
	return data, true
}

// Put stores data under key.
func (d *Dir) Put(key string, data []byte) error {
	path := d.path(key)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, append(append(seal(key, data), '\n'), data...))
}
