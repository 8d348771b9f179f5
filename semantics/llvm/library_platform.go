package llvm

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/llvm"
)

// This file says which library functions a target machine has, and with which integer types.
// Where it lacks one, a function of that name is the program's own.

// triple is the first target triple that a function of the context has. A pass may give one to a module without any.
func (c *Context) triple() (triple string) {
	for _, r := range c.Runs {
		triple = cmp.Or(triple, r.Fn.Parent.Triple)
	}
	return triple
}

// tripleNames reports whether a part of a triple begins with one of the words.
func tripleNames(triple, words string) bool {
	for word := range strings.FieldsSeq(words) {
		if strings.HasPrefix(triple, word) || strings.Contains(triple, "-"+word) {
			return true
		}
	}
	return false
}

// libraryExtensions lists the functions that are not ISO C's and that only some systems have.
var libraryExtensions = []struct{ functions, onlyOn, notOn string }{
	{functions: "fls flsl flsll", onlyOn: "freebsd"},
	{functions: "ffsl ffsll", onlyOn: "linux freebsd apple"},
	{functions: "bcmp", onlyOn: "linux-gnu linux-musl freebsd solaris"},
	{functions: "memset_pattern16", onlyOn: "apple"},
	{functions: "iprintf siprintf fiprintf", onlyOn: "xcore tce emscripten"},
	{functions: "putc_unlocked putchar_unlocked", onlyOn: "linux-gnu freebsd apple"},
	{functions: "fputc_unlocked fputs_unlocked fwrite_unlocked", onlyOn: "linux-gnu freebsd"},
	{functions: "memrchr", notOn: "darwin macos aix windows win32 mingw ps4 ps5"},
	{functions: "bcopy bzero ffs htonl htons ntohl ntohs lstat stpcpy stpncpy", notOn: "windows win32 mingw ps4 ps5"},
	{functions: "access chmod fstat stat mkdir rmdir open read write unlink", notOn: "windows win32 ps4 ps5"},
	{functions: "strcasecmp strncasecmp", notOn: "windows win32"},
	{functions: "isascii toascii mempcpy strlcat strlcpy strnlen", notOn: "ps4 ps5"},
}

// hasLibraryFunction reports whether a system may have a function. Without a triple it may have any.
func hasLibraryFunction(triple, name string) bool {
	switch {
	case triple == "":
		return true
	case tripleNames(triple, "amdgcn r600 dxil"):
		return false
	case tripleNames(triple, "nvptx"):
		return name == "malloc" || name == "free"
	}
	for _, group := range libraryExtensions {
		if strings.Contains(group.functions, name) && slices.Contains(strings.Fields(group.functions), name) {
			return (group.onlyOn == "" || tripleNames(triple, group.onlyOn)) && !tripleNames(triple, group.notOn)
		}
	}
	return true
}

// integerTypes gives the C types of a function's integer result and parameters, in that order, unless all
// are int. The letters are i for int, z for size_t, l for long, and s, w and q for 16, 32 and 64 bits.
// The last letter serves for the rest.
var integerTypes = sync.OnceValue(func() map[string]string {
	all := map[string]string{}
	for letters, names := range map[string]string{
		"z": "strlen strnlen wcslen strspn strcspn memcpy memmove mempcpy bcopy bzero strncpy stpncpy strncat strlcpy strlcat strxfrm strndup " +
			"memset_pattern16 fwrite fwrite_unlocked fread malloc calloc realloc aligned_alloc qsort",
		"iz":  "strncmp strncasecmp memcmp bcmp memchr memrchr memset memccpy snprintf vsnprintf",
		"ziz": "read write",
		"l":   "labs atol ftell lrint lrintf lrintl lround lroundf lroundl scalbln scalblnf scalblnl",
		"q":   "llabs atoll llrint llrintf llrintl llround llroundf llroundl",
		"il":  "ffsl flsl", "iq": "ffsll flsll", "li": "strtol strtoul", "qi": "strtoll strtoull", "ili": "fseek",
		"s": "htons ntohs", "w": "htonl ntohl",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = letters
		}
	}
	return all
})

// hasLibraryIntegers reports whether the integers in a function's type are as wide as the library's would be.
func hasLibraryIntegers(triple string, f *llvm.Function) bool {
	letters := cmp.Or(integerTypes()[f.Name], "i")
	if strings.HasPrefix(f.Name, "_Z") {
		// The mangled name of operator new or delete spells out its parameters.
		return true
	}
	intBits := 32
	if tripleNames(triple, "avr msp430") {
		intBits = 16
	}
	for _, t := range slices.Concat([]*llvm.Type{f.Sig.Elem}, f.Sig.Fields) {
		if !t.IsInt() {
			continue
		}
		var fits bool
		switch letters[0] {
		case 'i':
			fits = t.Bits == intBits
		case 'z':
			fits = t.Bits == f.Parent.Layout.IndexBits(0)
		case 'l':
			fits = t.Bits == 32 || t.Bits == 64
		default:
			fits = t.Bits == 16<<strings.IndexByte("swq", letters[0])
		}
		if !fits {
			return false
		}
		if len(letters) > 1 {
			letters = letters[1:]
		}
	}
	return true
}
