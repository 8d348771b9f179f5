package smt

import "testing"

func TestTableKeepsKeysWithOneHashApart(t *testing.T) {
	const keys = 3000
	var all table[int, int]
	hash := func(key int) uint32 { return spread(uint64(key / 3)) }
	for round := range 2 {
		for key := range keys {
			all.set(hash(key), key, key+round)
		}
	}
	for key := range 2 * keys {
		if value, ok := all.get(hash(key), key); ok != (key < keys) || ok && value != key+1 {
			t.Fatalf("key %d gives %d, %v", key, value, ok)
		}
	}
	if all.used != keys {
		t.Errorf("%d slots are used for %d keys", all.used, keys)
	}
}
