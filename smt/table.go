package smt

// table is a hash table with linear probing, for keys whose hash the caller has at little cost.
// Most of the work on a formula is to look terms up, and Go's maps take about twice as long over it.
// The zero table is empty.
type table[K comparable, V any] struct {
	slots []slot[K, V] // a power of two of them
	used  int
}

type slot[K comparable, V any] struct {
	hash  uint32 // 0 if the slot is empty
	key   K
	value V
}

// spread turns any number into a hash that is not 0, and whose low bits depend on all the others.
func spread(n uint64) uint32 { return uint32(n*0x9e3779b97f4a7c15>>32) | 1<<31 }

// find returns the slot that holds a key, or the empty one where it belongs.
func (t *table[K, V]) find(hash uint32, key K) *slot[K, V] {
	for at := hash; ; at++ {
		if s := &t.slots[at&uint32(len(t.slots)-1)]; s.hash == 0 || s.hash == hash && s.key == key {
			return s
		}
	}
}

func (t *table[K, V]) get(hash uint32, key K) (value V, ok bool) {
	if t.used == 0 {
		return value, false
	}
	s := t.find(hash, key)
	return s.value, s.hash != 0
}

func (t *table[K, V]) set(hash uint32, key K, value V) {
	if 4*t.used >= 3*len(t.slots) {
		t.grow()
	}
	s := t.find(hash, key)
	if s.hash == 0 {
		t.used++
	}
	*s = slot[K, V]{hash, key, value}
}

// grow takes large steps while the table is small, since most tables stay small and die young.
func (t *table[K, V]) grow() {
	old, factor := t.slots, 4
	if len(old) > 1<<10 {
		factor = 2
	}
	t.slots = make([]slot[K, V], max(factor*len(old), 16))
	for i := range old {
		if s := &old[i]; s.hash != 0 {
			*t.find(s.hash, s.key) = *s
		}
	}
}

// Map is a map[*Term]V for where speed matters. The zero Map is empty and ready to use.
type Map[V any] struct{ table table[*Term, V] }

// Get returns the value for t, and whether there is one.
func (m *Map[V]) Get(t *Term) (V, bool) { return m.table.get(spread(uint64(t.id)), t) }

// Set gives t a value.
func (m *Map[V]) Set(t *Term, value V) { m.table.set(spread(uint64(t.id)), t, value) }
