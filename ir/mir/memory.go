package mir

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// MemoryFacts is what the memory operands of an instruction, the text after
// "::", tell later passes about its access.
type MemoryFacts struct {
	Loads, Stores bool
	// Ordering holds the words that make the access volatile or atomic, or is "".
	Ordering string
	// Align is the alignment in bytes that the address is said to have; it is at least 1.
	Align int
	// Size is the type that the access is said to stay within, as in "(s32)", or "" if it is unknown. It has at least LeastBits bits.
	Size      string
	LeastBits int
	// Hints lists every other fact: "invariant", "dereferenceable", the IR object
	// that is accessed, and metadata such as "!tbaa !5".
	Hints []string
}

var (
	// memoryHead matches the first item of a memory operand, as in "volatile load (s32) from %ir.p + 4".
	memoryHead = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(.*?) ?(\((?:<(?:vscale x )?(\d+) x )?([sp])(\d+)>?\)|unknown-size)(?: (?:from|into|on) (.*))?$`)
	})
	orderingWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(volatile|unordered|monotonic|acquire|release|acq_rel|seq_cst)\b`)
	})
)

// MemoryFacts takes the memory operands apart. Text that it does not understand becomes a hint.
func (in *Instr) MemoryFacts() MemoryFacts {
	facts := MemoryFacts{Align: 1}
	operands := splitList(in.Memory)
	if len(operands) == 0 {
		return facts
	}
	items := splitList(strings.TrimSuffix(strings.TrimPrefix(operands[0], "("), ")"))
	var head []string
	if len(operands) == 1 && len(items) > 0 {
		head = memoryHead().FindStringSubmatch(items[0])
	}
	if head == nil {
		facts.Ordering, facts.Hints = strings.Join(orderingWord().FindAllString(in.Memory, -1), " "), []string{in.Memory}
		return facts
	}
	words, size, lanes, kind, bits, object := head[1], head[2], head[3], head[4], head[5], head[6]
	facts.Ordering = strings.Join(orderingWord().FindAllString(words, -1), " ")
	facts.Loads, facts.Stores = strings.Contains(words, "load"), strings.Contains(words, "store")
	facts.Hints = slices.DeleteFunc(strings.Fields(words), func(word string) bool {
		return word == "load" || word == "store" || word == "non-temporal" || orderingWord().MatchString(word)
	})
	if object != "" {
		facts.Hints = append(facts.Hints, size+" at "+object)
	}
	// An access that states no alignment is aligned to its size.
	align := max(number(lanes), 1) * number(bits) / 8
	if kind == "p" {
		align = max(number(lanes), 1) * 8
	}
	if kind != "" {
		facts.Size, facts.LeastBits = size, max(align*8, 8) // a mask or an i1 takes a byte
	}
	for _, item := range items[1:] {
		if digits, ok := strings.CutPrefix(item, "align "); ok {
			align = number(digits)
		} else {
			facts.Hints = append(facts.Hints, item)
		}
	}
	facts.Align = max(align&-align, 1)
	return facts
}

// number reads a decimal number, and gives 0 for any other text.
func number(digits string) int {
	n, _ := strconv.ParseUint(digits, 10, 31)
	return int(n)
}

// splitList cuts text at the commas that are outside brackets and quotes.
func splitList(text string) (items []string) {
	start, depth, quote := 0, 0, rune(0)
	for at, c := range text + "," {
		switch {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '`':
			quote = c
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0 && at > start:
			items, start = append(items, strings.TrimSpace(text[start:at])), at+1
		}
	}
	if start < len(text) {
		items = append(items, text[start:])
	}
	return items
}

// IsOrdered reports whether a memory operand is volatile or atomic.
func (in *Instr) IsOrdered() bool {
	for word := range strings.FieldsFuncSeq(in.Memory, func(r rune) bool { return r == ' ' || r == '(' }) {
		switch word {
		case "volatile", "unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst":
			return true
		}
	}
	return false
}
