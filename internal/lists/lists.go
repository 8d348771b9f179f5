// Package lists has the operations on slices that the standard library lacks. None changes its argument,
// and each calls its function on the elements in their order.
package lists

// Map returns the result of f for each element, or nil if there is none.
func Map[T, U any](list []T, f func(T) U) []U {
	if len(list) == 0 {
		return nil
	}
	results := make([]U, len(list))
	for i, x := range list {
		results[i] = f(x)
	}
	return results
}

// Filter returns the elements that pass a test, or nil if none does.
func Filter[S ~[]T, T any](list S, test func(T) bool) S {
	var kept S
	for _, x := range list {
		if test(x) {
			kept = append(kept, x)
		}
	}
	return kept
}

// All reports whether every element passes a test. It stops at the first that fails.
func All[T any](list []T, test func(T) bool) bool {
	for _, x := range list {
		if !test(x) {
			return false
		}
	}
	return true
}

// Count returns how many elements pass a test.
func Count[T any](list []T, test func(T) bool) int {
	n := 0
	for _, x := range list {
		if test(x) {
			n++
		}
	}
	return n
}

// Set returns a new map in which each element is true.
func Set[T comparable](list []T) map[T]bool {
	set := make(map[T]bool, len(list))
	for _, x := range list {
		set[x] = true
	}
	return set
}

// Group puts together the elements that have the same key. The groups are in the order of their first elements.
func Group[T any, K comparable](list []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, x := range list {
		k := key(x)
		if _, seen := index[k]; !seen {
			index[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], x)
	}
	return groups
}
