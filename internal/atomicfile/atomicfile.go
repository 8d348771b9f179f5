// Package atomicfile writes files so that no reader ever sees half of one.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// Write replaces the file at path, following a symbolic link and keeping the
// file's permissions. On failure the old file is as it was. A device or a pipe
// is written in place.
func Write(path string, data []byte) error {
	if err := replace(path, data); err != nil {
		var onTemporary *fs.PathError
		if errors.As(err, &onTemporary) {
			err = onTemporary.Err
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func replace(path string, data []byte) error {
	old, err := os.Stat(path)
	exists := err == nil
	if exists && !old.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o666)
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	temporary := filepath.Join(filepath.Dir(path), fmt.Sprintf(".assay-%016x.tmp", rand.Uint64()))
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err == nil && exists {
		err = f.Chmod(old.Mode().Perm())
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		os.Remove(temporary)
	}
	return err
}
