package llvm

import (
	"slices"
	"strings"
	"sync"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/ir/llvm/callsite"
)

// libraryEffects lists C library functions by what they may do besides using
// their pointer arguments. In a signature, a pointer is
//
//	r  only read, and not kept        R  only read; the result may point into it
//	w  only written, and not kept     W  read and written; the result may point into it
//	n  read and written, not kept     D  the same, and it is the result
//	p  used in any way
//
// and the other letters are as in libraryCall.
var libraryEffects = []struct {
	flags     PromiseFlags
	memory    llvm.MemoryEffects
	functions string
}{
	{pure, only(llvm.NoAccess), "abs i(i) labs i(i) llabs i(i) ffs i(i) ffsl i(i) ffsll i(i) fls i(i) flsl i(i) flsll i(i) " +
		"isdigit i(i) isascii i(i) toascii i(i) htonl i(i) htons i(i) ntohl i(i) ntohs i(i)"},
	{pure, only(llvm.Read, llvm.ArgMem), "strlen i(r) strnlen i(ri) wcslen i(r) strcmp i(rr) strncmp i(rri) memcmp i(rri) bcmp i(rri) " +
		"strspn i(rr) strcspn i(rr) memchr p(Rii) memrchr p(Rii) strchr p(Ri) strrchr p(Ri) strstr p(Rr) strpbrk p(Rr)"},
	{pure, only(llvm.Read), "atoi i(r) atol i(r) atoll i(r) atof f(r) strcasecmp i(rr) strncasecmp i(rri) strcoll i(rr)"},
	{pure, only(llvm.ReadWrite, llvm.ArgMem),
		"memcpy p(Dri) memmove p(Dri) memset p(Dii) mempcpy p(Wri) memccpy p(Wrii) bcopy v(rwi) bzero v(wi) " +
			"strcpy p(Dr) strncpy p(Dri) stpcpy p(Wr) stpncpy p(Wri) strcat p(Dr) strncat p(Dri) strlcpy i(nri) strlcat i(nri) memset_pattern16 v(wri)"},
	{NoUnwind | WillReturn | NoFree, only(llvm.ReadWrite),
		"strtol i(ppi) strtoul i(ppi) strtoll i(ppi) strtoull i(ppi) strtod f(pp) strtof f(pp) " +
			"strtold f(pp) strtok p(pr) strtok_r p(prp) strxfrm i(nri) strdup p(r) strndup p(ri)"},
	{NoUnwind | NoFree, only(llvm.ReadWrite), "printf i(r.) fprintf i(nr.) sprintf i(wr.) snprintf i(wir.) vprintf i(rp) vfprintf i(nrp) " +
		"vsprintf i(nrp) vsnprintf i(nirp) scanf i(r.) fscanf i(nr.) sscanf i(rr.) puts i(r) putchar i(i) putc i(in) fputc i(in) fputs i(rn) " +
		"getchar i() getc i(n) fgetc i(n) fgets p(pin) ungetc i(in) fwrite i(riin) fread i(niin) fflush i(n) fopen p(rr) fclose i(n) " +
		"feof i(n) ferror i(n) fseek i(nii) ftell i(n) rewind v(n) perror v(r) access i(ri) remove i(r) rename i(rr) unlink i(r) " +
		"mkdir i(ri) rmdir i(r) chmod i(ri) stat i(rn) lstat i(rn) fstat i(in) getenv p(r) iprintf i(r.) siprintf i(wr.) fiprintf i(nr.) " +
		"putchar_unlocked i(i) putc_unlocked i(in) fputc_unlocked i(in) fputs_unlocked i(rn) fwrite_unlocked i(riin)"},
	{NoUnwind | WillReturn, only(llvm.ReadWrite), "free v(p)"},
	{NoFree, only(llvm.ReadWrite), "read i(ini) write i(iri) open i(ri.)"},
	{pure, only(llvm.Read, llvm.ArgMem), "llvm.invariant.start p(ir)"},
	{0, only(llvm.ReadWrite), "exit v(i) _Exit v(i) abort v() __cxa_atexit i(ppp) qsort v(piin)"},
	{NoUnwind | NoReturn, only(llvm.Write, llvm.InaccessibleMem), "llvm.trap v() llvm.ubsantrap v(i)"},
	{NoUnwind, only(llvm.ReadWrite), "llvm.debugtrap v()"},
	{NoUnwind | WillReturn | NoFree | NoSync | NoCallback, only(llvm.ReadWrite, llvm.InaccessibleMem), "llvm.sideeffect v()"},
}

const pure = NoUnwind | WillReturn | NoFree | NoSync | NoCallback

// libraryEntry is a function's place in libraryEffects.
type libraryEntry struct {
	group   int
	letters string
}

var libraryEntries = sync.OnceValue(func() map[string]libraryEntry {
	all := map[string]libraryEntry{}
	for i, group := range libraryEffects {
		for entry := range slices.Chunk(strings.Fields(group.functions), 2) {
			all[entry[0]] = libraryEntry{i, entry[1]}
		}
	}
	return all
})

// libraryDeclaration returns nil unless the library has a function of that name and signature.
func libraryDeclaration(name, signature string) *llvm.Function {
	entry, found := libraryEntries()[name]
	plain := func(letter rune) rune {
		if strings.ContainsRune("rRwWnD", letter) {
			return 'p'
		}
		return letter
	}
	if !found || strings.Map(plain, entry.letters) != signature {
		return nil
	}
	group := libraryEffects[entry.group]
	f := &llvm.Function{Symbol: llvm.Symbol{Attrs: llvm.Attrs{{Kind: llvm.AttrMemory, Memory: group.memory}}}}
	for i, kind := range PromiseAttrs {
		if group.flags>>i&1 != 0 {
			f.Attrs = append(f.Attrs, llvm.Attr{Kind: kind})
		}
	}
	for _, letter := range strings.TrimRight(entry.letters[2:], ".)") {
		f.Params = append(f.Params, &llvm.Param{Attrs: letterAttrs(letter)})
	}
	return f
}

func letterAttrs(letter rune) llvm.Attrs {
	notKept, inResult := llvm.Attr{Kind: llvm.AttrNoCapture},
		llvm.Attr{Kind: llvm.AttrCaptures, Captures: llvm.Captures{Ret: llvm.CaptureAll}}
	return map[rune]llvm.Attrs{
		'r': {notKept, {Kind: llvm.AttrReadOnly}}, 'R': {inResult, {Kind: llvm.AttrReadOnly}},
		'w': {notKept, {Kind: llvm.AttrWriteOnly}}, 'W': {inResult},
		'n': {notKept}, 'D': {inResult, {Kind: llvm.AttrReturned}},
	}[letter]
}

// LibraryAttrs returns a declaration with the attributes that a library
// function or an intrinsic has whether or not they are written, or nil.
func (r *Run) LibraryAttrs(in *llvm.Instr) *llvm.Function {
	name, signature := r.libraryCall(in)
	if f := callsite.Callee(in); f != nil && f.IsIntrinsic() {
		name, signature = "llvm."+f.Intrinsic(), signatureOf(f.Sig)
	}
	if name == "" {
		return nil
	}
	return libraryDeclaration(name, signature)
}

// IsLibrary reports whether compilers may know more of a function than its attributes say.
func IsLibrary(f *llvm.Function) bool {
	_, allocates := libraryAllocators[f.Name]
	return !f.IsIntrinsic() && !f.Linkage.IsLocal() && (allocates || libraryDeclaration(f.Name, signatureOf(f.Sig)) != nil ||
		strings.HasPrefix(f.Name, "__") && strings.HasSuffix(f.Name, "_chk") ||
		slices.ContainsFunc([]string{"_Zn", "_Zd", "__size_returning_new", "__cxa_", "objc_"}, func(p string) bool {
			return strings.HasPrefix(f.Name, p)
		}))
}

// libraryMeaning returns the exact meaning of a call to the C library, or nil.
func (r *Run) libraryMeaning(in *llvm.Instr) intrinsic {
	if name, _ := r.libraryCall(in); name != "" && r.LibraryAttrs(in) != nil {
		return libraryModels[name]
	}
	return nil
}
