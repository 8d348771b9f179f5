package shard_test

import (
	"fmt"
	"strings"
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

func TestSlurmArrays(t *testing.T) {
	for _, c := range []struct {
		array, flag                  string
		id, first, last, step, count int
		want                         string
	}{
		{"1-16", "auto", 7, 1, 16, 1, 16, "7/16"},
		{"0-15", "auto/16", 0, 0, 15, 1, 16, "1/16"},
		{"10-16:2", "auto", 12, 10, 16, 2, 4, "2/4"},
		{"7", "auto/16", 7, 7, 7, 1, 1, "7/16"},
		{"7", "auto", 7, 7, 7, 1, 1, "refused"},
		{"5-8", "auto/16", 6, 5, 8, 1, 4, "6/16"},
		{"3,9", "auto/16", 9, 3, 9, 6, 2, "9/16"},
		{"1,2,9", "auto/16", 9, 1, 9, 1, 3, "9/16"},
		{"1,2,9", "auto", 2, 1, 9, 1, 3, "refused"},
		{"1,2,9", "auto/3", 9, 1, 9, 1, 3, "refused"},
	} {
		env := map[string]int{"ID": c.id, "MIN": c.first, "MAX": c.last, "STEP": c.step, "COUNT": c.count}
		spec, err := shard.Parse(c.flag, func(name string) string { return fmt.Sprint(env[strings.TrimPrefix(name, "SLURM_ARRAY_TASK_")]) })
		got := fmt.Sprintf("%d/%d", spec.Index, spec.Count)
		if err != nil {
			got = "refused"
		}
		if got != c.want {
			t.Errorf("task %d of --array=%s with --shard %s: got %s, want %s", c.id, c.array, c.flag, got, c.want)
		}
	}
}
