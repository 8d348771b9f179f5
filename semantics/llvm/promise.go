package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/escape"
)

// promiseFlags are the promises of a function or a call that are yes or no.
type promiseFlags uint16

const (
	noUnwind promiseFlags = 1 << iota
	willReturn
	noReturn
	noFree
	noSync
	noRecurse
	noCallback
	mustProgress
	speculatable
	noNewPoison
)

var promiseAttrs = [...]llvm.AttrKind{
	llvm.AttrNoUnwind, llvm.AttrWillReturn, llvm.AttrNoReturn, llvm.AttrNoFree, llvm.AttrNoSync, llvm.AttrNoRecurse,
	llvm.AttrNoCallback, llvm.AttrMustProgress, llvm.AttrSpeculatable, llvm.AttrNoCreateUndefOrPoison,
}

// first names one of the flags.
func (f promiseFlags) first() llvm.AttrKind {
	i := 0
	for ; f>>i&1 == 0; i++ {
	}
	return promiseAttrs[i]
}

// promises are what a function's attributes rule out.
type promises struct {
	flags  promiseFlags
	memory llvm.MemoryEffects
}

func (p promises) has(f promiseFlags) bool { return p.flags&f == f }

// allows reports whether any class of memory may be accessed so.
func (p promises) allows(mode llvm.ModRef) bool {
	return slices.ContainsFunc(p.memory[:], func(m llvm.ModRef) bool { return m&mode != 0 })
}

func (p promises) and(q promises) promises {
	p.flags |= q.flags
	for i := range p.memory {
		p.memory[i] &= q.memory[i]
	}
	return p
}

// completed adds the promises that follow from the others.
func (p promises) completed() promises {
	if p.has(speculatable) {
		p.flags |= willReturn | noUnwind
	}
	if !p.allows(llvm.Write) {
		if p.flags |= noFree; p.has(mustProgress) {
			p.flags |= willReturn
		}
	}
	if p.has(willReturn) {
		p.flags |= mustProgress
	}
	if p.has(noCallback) {
		p.flags |= noRecurse
	}
	return p
}

// only returns effects that allow mode at the given locations, or at all if none is given.
func only(mode llvm.ModRef, locations ...llvm.MemoryLocation) llvm.MemoryEffects {
	var m llvm.MemoryEffects
	for i := range m {
		if len(locations) == 0 || slices.Contains(locations, llvm.MemoryLocation(i)) {
			m[i] = mode
		}
	}
	return m
}

var hiddenLocations = []llvm.MemoryLocation{llvm.InaccessibleMem, llvm.TargetMem0, llvm.TargetMem1}

// promisesOf reads function attributes, in their old spellings too.
func promisesOf(attrs llvm.Attrs) promises {
	p := promises{memory: only(llvm.ReadWrite)}
	for _, a := range attrs {
		if i := slices.Index(promiseAttrs[:], a.Kind); i >= 0 {
			p.flags |= 1 << i
		}
		limit := only(accessAllowedBy(a.Kind))
		switch a.Kind {
		case llvm.AttrMemory:
			limit = a.Memory
		case llvm.AttrArgMemOnly:
			limit = only(llvm.ReadWrite, llvm.ArgMem)
		case llvm.AttrInaccessibleMemOnly:
			limit = only(llvm.ReadWrite, hiddenLocations...)
		case llvm.AttrInaccessibleMemOrArgMemOnly:
			limit = only(llvm.ReadWrite, append(slices.Clone(hiddenLocations), llvm.ArgMem)...)
		}
		p = p.and(promises{memory: limit})
	}
	return p
}

func accessAllowedBy(kind llvm.AttrKind) llvm.ModRef {
	switch kind {
	case llvm.AttrReadNone:
		return llvm.NoAccess
	case llvm.AttrReadOnly:
		return llvm.Read
	case llvm.AttrWriteOnly:
		return llvm.Write
	}
	return llvm.ReadWrite
}

// uses are what may be done with one copy of a pointer.
type uses struct {
	access   llvm.ModRef
	captures llvm.Captures
	frees    bool
}

var anyUses = uses{llvm.ReadWrite, llvm.Captures{Other: llvm.CaptureAll, Ret: llvm.CaptureAll}, true}

// usesOf reads the attributes of a parameter or an argument.
func (p *Context) usesOf(attrs llvm.Attrs) uses {
	u := anyUses
	for _, a := range attrs {
		u.access &= accessAllowedBy(a.Kind)
		switch a.Kind {
		case llvm.AttrNoCapture:
			u.captures = llvm.Captures{}
		case llvm.AttrCaptures:
			if p.CaptureRules == escape.LangRef || a.Captures == (llvm.Captures{}) {
				u.captures.Other &= a.Captures.Other
				u.captures.Ret &= a.Captures.Ret
			}
		case llvm.AttrNoFree:
			u.frees = false
		}
	}
	u.frees = u.frees && u.access&llvm.Write != 0
	return u
}

func (u uses) and(v uses) uses {
	return uses{u.access & v.access, llvm.Captures{Other: u.captures.Other & v.captures.Other, Ret: u.captures.Ret & v.captures.Ret}, u.frees && v.frees}
}

func (u uses) within(v uses) bool { return u.and(v) == u }

// under returns what is left of u in a function that makes the given promises.
func (u uses) under(p promises, result *llvm.Type) uses {
	u.access &= p.memory[llvm.ArgMem]
	u.frees = u.frees && !p.has(noFree) && u.access&llvm.Write != 0
	if result.IsVoid() {
		u.captures.Ret = llvm.CaptureNone
	}
	// Without a write, a result or an exception, a callee can tell only by whether it returns.
	if !p.allows(llvm.Write) && result.IsVoid() && p.has(noUnwind) {
		if u.captures.Other &^= llvm.CaptureProvenance; p.has(willReturn) {
			u.captures.Other = llvm.CaptureNone
		}
	}
	return u
}
