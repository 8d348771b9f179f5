// Package twins reads and checks the test cases of all languages. A case is a source with right and wrong targets.
// CONTRIBUTING.md gives the format.
package twins

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Case is a named group of twins.
type Case struct {
	File, Name string
	Options    []string // those of the file, and then the case's own
	Twins      []Twin
}

// Twin is a pair, and what must be found about it.
type Twin struct {
	Line           string // where it is written, and how
	Source, Target string
	Function       string // the one to check, if the twin names one
	Verdict        string // as it is printed, or "unproved" for any but a proof
	Reason         string // words that the reason must have, at its start if they follow a "^"
	By             string // a strategy or a trust that the proof must use
	// Trusts lists all that the proof may trust. If it is nil, the proof may trust anything.
	Trusts []string
}

// Read returns the cases in the files that match a pattern, or ends the test. They may use only the given options.
func Read(t testing.TB, pattern string, options ...string) (all []Case) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		cases, err := Parse(filepath.Base(path), string(data), options...)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, cases...)
	}
	return all
}

// Has reports whether the case has an option.
func (c Case) Has(option string) bool { return slices.Contains(c.Options, option) }

// Run runs f as a subtest that is named after the file and the case.
func (c Case) Run(t *testing.T, f func(*testing.T)) {
	t.Run(strings.TrimSuffix(c.File, ".twins")+"/"+c.Name, f)
}

// version is one of the three texts that the marks of a case spell.
type version int

const (
	source version = iota
	right
	wrong
)

const hole = "<<>>"

var (
	// textLine has a gutter of four columns, whose letters say which versions the line is in.
	textLine = regexp.MustCompile(`^([s ][r ][w ]) (.*)$`)
	// mark ends at the last of a run of ">", so that an alternative may end in a vector.
	mark = regexp.MustCompile(`(?s)<<(.*?)>>+`)
	// clause is one of those between a verdict and a body.
	clause = regexp.MustCompile(`^(?:(wrong)|@(\S+)|(by |trusts |)("(?:[^"\\]|\\.)*")|(s|source|both)(/[^/]*/[^/]*/|\|[^|]*\|[^|]*\|))(?: +|$)`)
)

// reader holds the case that is being read.
type reader struct {
	cases       []Case
	known       []string // the options that may be used
	fileOptions []string
	lines       [wrong + 1][]string
	body        string // what the source has in the hole
	unused      bool   // no target has used the last line of text, or the body
}

// Parse reads the cases of one file. They may use only the given options.
func Parse(file, text string, options ...string) ([]Case, error) {
	r, number := reader{known: options}, 0
	for line := range strings.Lines(text) {
		number++
		if err := r.line(file, number, strings.TrimRight(line, "\r\n")); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, number, err)
		}
	}
	if len(r.cases) == 0 || r.unused {
		return nil, fmt.Errorf("%s:%d: the file must end with a target", file, number)
	}
	return r.cases, nil
}

func (r *reader) line(file string, number int, line string) error {
	word, rest, _ := strings.Cut(line, " ")
	switch {
	case strings.TrimSpace(line) == "" || line[0] == '#':
	case word == "==":
		if r.unused {
			return errors.New("the case before this one must end with a target")
		}
		r.cases = append(r.cases, Case{File: file, Name: rest, Options: slices.Clone(r.fileOptions)})
		r.lines, r.body, r.unused = [wrong + 1][]string{}, "", true
	case word == "options":
		return r.options(strings.Fields(rest))
	case len(r.cases) == 0:
		return errors.New(`a case must start with "== NAME"`)
	case textLine.MatchString(line):
		r.text(textLine.FindStringSubmatch(line))
	case word == "source":
		r.body, r.unused = rest, true
	case slices.Contains([]string{"proved", "refuted", "bounded", "unknown", "unsupported", "unproved"}, word):
		twin, err := r.twin(word, strings.TrimSpace(rest))
		twin.Line = fmt.Sprintf("%s:%d: %s", file, number, line)
		last := &r.cases[len(r.cases)-1]
		last.Twins, r.unused = append(last.Twins, twin), false
		return err
	default:
		return fmt.Errorf("%q is no verdict, and text must be indented by four columns", word)
	}
	return nil
}

func (r *reader) options(names []string) error {
	list := &r.fileOptions
	if len(r.cases) > 0 {
		list = &r.cases[len(r.cases)-1].Options
	}
	for _, name := range names {
		if !slices.Contains(r.known, name) {
			return fmt.Errorf("the option %q is not one of %q", name, r.known)
		}
	}
	*list = append(*list, names...)
	return nil
}

// text adds a line to the versions that its gutter names. A line with a hole takes the place of the last such line.
func (r *reader) text(match []string) {
	gutter, line := match[1], match[2]
	for v := range r.lines {
		if gutter != "   " && gutter[v] == ' ' {
			continue
		}
		if strings.Contains(line, hole) {
			r.lines[v] = slices.DeleteFunc(r.lines[v], func(old string) bool { return strings.Contains(old, hole) })
		}
		r.lines[v] = append(r.lines[v], line+"\n")
	}
	r.unused = true
}

// edit replaces some text wherever it occurs. Its kind is "s" for the target, "source" or "both".
type edit struct{ kind, old, new string }

// twin reads what follows a verdict.
func (r *reader) twin(verdict, rest string) (w Twin, err error) {
	w.Verdict = verdict
	base, edits := right, []edit(nil)
	for m := clause.FindStringSubmatch(rest); m != nil; m = clause.FindStringSubmatch(rest) {
		rest = rest[len(m[0]):]
		switch {
		case m[1] != "":
			base = wrong
		case m[2] != "":
			w.Function = m[2]
		case m[4] != "":
			if err := w.expect(m[3], m[4]); err != nil {
				return w, err
			}
		default:
			parts := strings.Split(strings.ReplaceAll(m[6], `\n`, "\n"), m[6][:1])
			edits = append(edits, edit{m[5], parts[1], parts[2]})
		}
	}
	hasHole := strings.Contains(strings.Join(r.lines[base], ""), hole)
	if rest != "" && !hasHole {
		return w, fmt.Errorf("%q is no clause, and the text has no %s for it to fill", rest, hole)
	}
	if w.Source, err = r.spell(source, r.body, edits); err != nil {
		return w, err
	}
	w.Target, err = r.spell(base, cmp.Or(rest, r.body), edits)
	return w, err
}

// expect takes a clause that ends in a quoted string.
func (w *Twin) expect(keyword, quoted string) error {
	value, err := strconv.Unquote(quoted)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", quoted, err)
	case keyword == "":
		w.Reason = value
	case w.Verdict != "proved" && w.Verdict != "bounded":
		return fmt.Errorf("a target that is %s has no proof", w.Verdict)
	case keyword == "by ":
		w.By = value
	default:
		w.Trusts = append([]string{}, strings.Fields(value)...)
	}
	return nil
}

// spell returns the text of one version, with its hole filled and its edits made.
func (r *reader) spell(v version, body string, edits []edit) (text string, err error) {
	text = mark.ReplaceAllStringFunc(strings.Join(r.lines[v], ""), func(marked string) string {
		if marked == hole {
			return body
		}
		alternatives := strings.Split(marked[2:len(marked)-2], "|")
		if len(alternatives) != 2 && len(alternatives) != 3 {
			err = fmt.Errorf("%s must have two or three alternatives", marked)
		}
		return alternatives[min(int(v), len(alternatives)-1)]
	})
	for _, e := range edits {
		if e.kind != "both" && (e.kind == "source") != (v == source) {
			continue
		}
		if e.old == "" || !strings.Contains(text, e.old) {
			return "", fmt.Errorf("there is no %q to replace in\n%s", e.old, text)
		}
		text = strings.ReplaceAll(text, e.old, e.new)
	}
	return text, err
}
