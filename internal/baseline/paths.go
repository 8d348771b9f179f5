package baseline

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// paths turns the paths of a run, which start in the working folder, and those
// of a baseline, which start in its own, into a form in which they can be compared.
type paths struct {
	working, folder string // absolute, and without symbolic links
	resolved        map[string]string
}

func newPaths(baseline string) (p paths, err error) {
	if p.working, err = os.Getwd(); err != nil {
		return p, err
	}
	p.resolved = map[string]string{}
	p.working = p.resolve(p.working)
	p.folder = p.ofRun(filepath.Dir(baseline))
	return p, nil
}

// resolve follows symbolic links, as far as the path exists.
func (p paths) resolve(absolute string) string {
	if real, ok := p.resolved[absolute]; ok {
		return real
	}
	real, err := filepath.EvalSymlinks(absolute)
	if err != nil && filepath.Dir(absolute) != absolute {
		real = filepath.Join(p.resolve(filepath.Dir(absolute)), filepath.Base(absolute))
	}
	p.resolved[absolute] = real
	return real
}

func (p paths) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.working, path)
}

func (p paths) ofRun(path string) string { return p.resolve(p.absolute(path)) }

func (p paths) ofEntry(path string) string {
	if filepath.IsAbs(path) {
		return p.resolve(path)
	}
	return p.resolve(filepath.Join(p.folder, filepath.FromSlash(path)))
}

// toEntry returns a path of the run as an entry has it. It follows links only if that makes it shorter.
func (p paths) toEntry(path string) string {
	// Both paths are absolute, so there is always a way between them.
	written, _ := filepath.Rel(p.folder, p.absolute(path))
	real, _ := filepath.Rel(p.folder, p.ofRun(path))
	if !filepath.IsLocal(written) && len(real) < len(written) {
		return filepath.ToSlash(real)
	}
	return filepath.ToSlash(written)
}

func (p paths) isGone(entry string) bool {
	_, err := os.Stat(p.ofEntry(entry))
	return errors.Is(err, fs.ErrNotExist)
}
