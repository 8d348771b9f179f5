package lists_test

import (
	"fmt"
	"strconv"

	"github.com/assay-tv/assay/internal/lists"
)

func Example() {
	numbers := []int{3, 2, 1, 2}
	isEven := func(n int) bool { return n%2 == 0 }
	fmt.Printf("%q\n", lists.Map(numbers, strconv.Itoa))
	fmt.Println(lists.Filter(numbers, isEven), lists.Count(numbers, isEven), lists.Set(numbers))
	fmt.Println(lists.All(numbers, isEven), lists.All(numbers[3:], isEven), lists.All(nil, isEven))
	fmt.Println(lists.Map(numbers[:0], strconv.Itoa) == nil, lists.Filter(numbers[:1], isEven) == nil)
	fmt.Println(lists.Group(numbers, isEven))
	// Output:
	// ["3" "2" "1" "2"]
	// [2 2] 2 map[1:true 2:true 3:true]
	// false true true
	// true true
	// [[3 1] [2 2]]
}
