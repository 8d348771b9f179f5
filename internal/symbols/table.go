package symbols

import (
	"maps"
	"slices"
	"strings"
)

// Table holds the text of a module, one definition at a time, and keeps it up to date in time that follows the size of each change.
// The text must be laid out as LLVM prints it, with each type and comdat before its uses, and numbers must keep their meaning.
type Table struct {
	numbers map[string]int // of each definition, by its key
	now     Version
	// users lists, for each definition, the others that name it now.
	users map[int]map[int]bool
	// labelUsers lists, for each function, the definitions that have ever held the address of one of its blocks.
	labelUsers map[int]map[int]bool
	// These remember what stubs must say of each function's own code, and of all that it calls.
	ownUndefs   map[int]undefs
	storesUndef map[int]bool
	// isSearched holds the functions below which nothing has changed since a search for cycles passed them.
	isSearched map[int]bool
}

// Version is a module at one moment. It never changes, and shares all that did not change with the next.
type Version struct {
	pages  []*[pageSize]*definition
	common []int // the definitions that are in every fragment
}

const pageSize = 128

func (v Version) at(n int) *definition {
	if page := n / pageSize; page < len(v.pages) && v.pages[page] != nil {
		return v.pages[page][n%pageSize]
	}
	return nil
}

// NewTable reads a module.
func NewTable(module string) *Table {
	t := &Table{numbers: map[string]int{}, users: map[int]map[int]bool{}, labelUsers: map[int]map[int]bool{}}
	t.ownUndefs, t.storesUndef, t.isSearched = map[int]undefs{}, map[int]bool{}, map[int]bool{}
	// Definitions are written in the order of their numbers, so each gets its number before any other can name it.
	for rest := module; rest != ""; {
		var d *definition
		d, rest = cutDefinition(rest)
		t.number(d.key)
	}
	t.Apply(module)
	return t
}

// Now returns the module as it is.
func (t *Table) Now() Version { return t.now }

// number returns the number of a key.
func (t *Table) number(key string) int {
	n, ok := t.numbers[key]
	if !ok {
		n = len(t.numbers)
		t.numbers[strings.Clone(key)] = n
	}
	return n
}

// Change is what one pass did to a module. It serves until the table's next change.
type Change struct {
	Before, After Version
	table         *Table
	changed       []int
}

// Apply takes the definitions that are new or have changed, and a line "; deleted @f" for each symbol that is gone.
func (t *Table) Apply(text string) *Change {
	c := &Change{Before: t.now, table: t}
	t.now.pages = slices.Clone(t.now.pages)
	changed := map[int]bool{}
	for text != "" {
		var d *definition
		d, text = cutDefinition(text)
		key, isDeleted := strings.CutPrefix(d.firstLine(), "; deleted ")
		if isDeleted {
			d = nil
		} else if key = d.key; d.text == "\n" {
			continue
		}
		n := t.number(key)
		t.put(n, d, c.Before)
		changed[n] = true
	}
	c.After, c.changed = t.now, slices.Sorted(maps.Keys(changed))
	return c
}

// put replaces a definition, which may be nil. It copies a page that an older version has too.
func (t *Table) put(n int, d *definition, older Version) {
	old := t.now.at(n)
	t.forgetSearches(n)
	t.forgetUndefs(n, old.firstLine() != d.firstLine())
	if old != nil {
		for named := range old.names {
			delete(t.users[named], n)
		}
	}
	if d != nil {
		d.text = strings.Clone(d.text) // or it would keep all the text that it came with
		d.key = strings.Clone(d.key)
		t.findNames(n, d)
		if strings.HasPrefix(d.text, "define ") {
			d.stub = &definition{key: d.key, kind: function, text: stubHeader(d.firstLine())}
			t.findNames(n, d.stub)
		}
		for named := range d.names {
			addTo(t.users, named, n)
		}
		if d.bearsOnAll() && !slices.Contains(t.now.common, n) {
			t.now.common = append(slices.Clip(t.now.common), n)
		}
	}
	page := n / pageSize
	for len(t.now.pages) <= page {
		t.now.pages = append(t.now.pages, new([pageSize]*definition))
	}
	if page < len(older.pages) && t.now.pages[page] == older.pages[page] {
		t.now.pages[page] = new(*older.pages[page])
	}
	t.now.pages[page][n%pageSize] = d
}

func addTo(sets map[int]map[int]bool, key, member int) {
	if sets[key] == nil {
		sets[key] = map[int]bool{}
	}
	sets[key][member] = true
}

// findNames notes what the definition of number n names. A local value that is spelled like a type passes for that, which does no harm.
func (t *Table) findNames(n int, d *definition) {
	if d.kind == heading {
		return
	}
	d.names = map[int]int{}
	isDefined := false // the word that the text defines has been passed
	eachWord(d.text, func(at int, word string) {
		switch {
		case word == d.key && !isDefined:
			isDefined = true
		case word[0] == '@' || len(word) > 1 && (word[0] == '#' || word[0] == '!') && '0' <= word[1] && word[1] <= '9':
			d.names[t.number(word)]++
			if strings.HasSuffix(d.text[:at], "blockaddress(") {
				addTo(t.labelUsers, t.number(word), n)
			}
		case word[0] != '!':
			if named, ok := t.numbers[word]; ok {
				d.names[named]++
			}
		}
	})
	// A comdat that has the name of its symbol is not spelled out.
	if d.isSymbol() && d.key != "" {
		if own, ok := t.numbers["$"+d.key[1:]]; ok {
			d.names[own]++
		}
	}
}

// String returns the text of the whole module.
func (v Version) String() string {
	all := map[int]*definition{}
	work := slices.Clone(v.common)
	for n := range len(v.pages) * pageSize {
		if v.at(n).isSymbol() {
			work = append(work, n)
		}
	}
	// What no symbol leads to any more is left out, since it may name one that is gone.
	for i := 0; i < len(work); i++ {
		if d := v.at(work[i]); d != nil && all[work[i]] == nil {
			all[work[i]], work = d, slices.AppendSeq(work, maps.Keys(d.names))
		}
	}
	return write(all)
}

// write joins definitions to a module.
func write(all map[int]*definition) string {
	size := 0
	var byKind [node + 1][]int
	for n, d := range all {
		byKind[d.kind], size = append(byKind[d.kind], n), size+len(d.text)
	}
	var out strings.Builder
	out.Grow(size)
	for _, numbers := range byKind {
		slices.Sort(numbers)
		for _, n := range numbers {
			out.WriteString(all[n].text)
		}
	}
	return out.String()
}
