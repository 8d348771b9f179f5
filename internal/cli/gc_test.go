package cli

import (
	"runtime"
	"testing"
)

func TestLargeHeapsGetLessRoom(t *testing.T) {
	for liveMB, want := range map[uint64]int{0: 300, 16: 300, 128: 200, 256: 100, 4096: 50} {
		if got := gcPercent(liveMB << 20); got != want {
			t.Errorf("%d MB may grow by %d%%, want %d%%", liveMB, got, want)
		}
	}
}

func TestPacingOutlastsACollection(t *testing.T) {
	calls := make(chan struct{}, 3)
	afterCollections(func() {
		select {
		case calls <- struct{}{}:
		default:
		}
	})
	for tries := 0; len(calls) < cap(calls); tries++ {
		if tries == 10000 {
			t.Fatalf("called after %d collections only", len(calls))
		}
		runtime.GC()
		runtime.Gosched()
	}
}
