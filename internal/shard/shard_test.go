package shard_test

import (
	"fmt"
	"testing"

	"github.com/assay-tv/assay/internal/shard"
)

func TestShardsAreEvenAndStable(t *testing.T) {
	const count, items = 4, 4000
	owners := make([]int, items)
	for k := 1; k <= count; k++ {
		spec := shard.Spec{Index: k, Count: count}
		here, elsewhere := shard.NewSplitter(spec, ""), shard.NewSplitter(spec, "")
		elsewhere.Takes("new.ll", "f")
		for i := range items {
			mine := here.Takes("/a/x.ll", fmt.Sprint("f", i))
			if mine != elsewhere.Takes("b/x.ll", fmt.Sprint("f", i)) {
				t.Fatalf("item %d moved with its folder, or with another item", i)
			}
			if mine {
				owners[i]++
			}
		}
		if n := len(here.Shard().Positions); n < 900 || n > 1100 {
			t.Errorf("shard %d has %d of %d items", k, n, items)
		}
	}
	for i, n := range owners {
		if n != 1 {
			t.Fatalf("item %d is in %d shards", i, n)
		}
	}
}
