// Package growth holds only benchmarks and tests: of how the cost of reading,
// checking and transforming grows with the size of a function or a module.
//
//	go test ./internal/growth -run '^$' -bench . -benchtime 1x
package growth
