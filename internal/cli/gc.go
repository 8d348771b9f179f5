package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// gcPercent returns how far a heap may grow before the next collection. Terms die young
// and in bulk, so a small heap gets much room. A large one gets only half its size.
func gcPercent(liveBytes uint64) int {
	const roomBytes, least, most = 256 << 20, 50, 300
	return int(min(max(100*roomBytes/max(liveBytes, 1), least), most))
}

// paceCollector applies gcPercent now and after each collection, unless the user has set GOGC.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(gcPercent(0))
	afterCollections(func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	})
}

// afterCollections calls f soon after each collection.
func afterCollections(f func()) {
	// An object with a pointer shares its memory with no other, so it dies in the next collection.
	runtime.AddCleanup(new(*byte), func(f func()) {
		f()
		afterCollections(f)
	}, f)
}
