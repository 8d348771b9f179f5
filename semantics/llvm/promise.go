package llvm

import (
	"slices"

	"github.com/assay-tv/assay/ir/llvm"
	"github.com/assay-tv/assay/semantics/escape"
)

// PromiseFlags are the promises of a function or a call that are yes or no.
type PromiseFlags uint16

const (
	NoUnwind PromiseFlags = 1 << iota
	WillReturn
	NoReturn
	NoFree
	NoSync
	NoRecurse
	NoCallback
	MustProgress
	Speculatable
	NoNewPoison
)

// PromiseAttrs lists the attribute of each flag, the lowest bit first.
var PromiseAttrs = [...]llvm.AttrKind{
	llvm.AttrNoUnwind, llvm.AttrWillReturn, llvm.AttrNoReturn, llvm.AttrNoFree, llvm.AttrNoSync, llvm.AttrNoRecurse,
	llvm.AttrNoCallback, llvm.AttrMustProgress, llvm.AttrSpeculatable, llvm.AttrNoCreateUndefOrPoison,
}

// First names one of the flags.
func (f PromiseFlags) First() llvm.AttrKind {
	i := 0
	for ; f>>i&1 == 0; i++ {
	}
	return PromiseAttrs[i]
}

// Promises are what a function's attributes rule out.
type Promises struct {
	Flags  PromiseFlags
	Memory llvm.MemoryEffects
}

// Has reports whether all the given flags are promised.
func (p Promises) Has(f PromiseFlags) bool { return p.Flags&f == f }

// Allows reports whether any class of memory may be accessed so.
func (p Promises) Allows(mode llvm.ModRef) bool {
	return slices.ContainsFunc(p.Memory[:], func(m llvm.ModRef) bool { return m&mode != 0 })
}

// And returns the promises of both.
func (p Promises) And(q Promises) Promises {
	p.Flags |= q.Flags
	for i := range p.Memory {
		p.Memory[i] &= q.Memory[i]
	}
	return p
}

// Completed adds the promises that follow from the others.
func (p Promises) Completed() Promises {
	if p.Has(Speculatable) {
		p.Flags |= WillReturn | NoUnwind
	}
	if !p.Allows(llvm.Write) {
		p.Flags |= NoFree
		if p.Has(MustProgress) {
			p.Flags |= WillReturn
		}
	}
	if p.Has(WillReturn) {
		p.Flags |= MustProgress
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

// PromisesOf reads function attributes, in their old spellings too.
func PromisesOf(attrs llvm.Attrs) Promises {
	p := Promises{Memory: only(llvm.ReadWrite)}
	for _, a := range attrs {
		if i := slices.Index(PromiseAttrs[:], a.Kind); i >= 0 {
			p.Flags |= 1 << i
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
		p = p.And(Promises{Memory: limit})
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

// Uses are what may be done with one copy of a pointer.
type Uses struct {
	Access   llvm.ModRef
	Captures llvm.Captures
	Frees    bool
}

// AnyUses allows everything.
var AnyUses = Uses{llvm.ReadWrite, llvm.Captures{Other: llvm.CaptureAll, Ret: llvm.CaptureAll}, true}

// UsesOf reads the attributes of a parameter or an argument.
func (c *Context) UsesOf(attrs llvm.Attrs) Uses {
	u := AnyUses
	for _, a := range attrs {
		u.Access &= accessAllowedBy(a.Kind)
		switch a.Kind {
		case llvm.AttrNoCapture:
			u.Captures = llvm.Captures{}
		case llvm.AttrCaptures:
			if c.CaptureRules == escape.LangRef || a.Captures == (llvm.Captures{}) {
				u.Captures.Other &= a.Captures.Other
				u.Captures.Ret &= a.Captures.Ret
			}
		case llvm.AttrNoFree:
			u.Frees = false
		}
	}
	u.Frees = u.Frees && u.Access&llvm.Write != 0
	return u
}

func (u Uses) and(v Uses) Uses {
	return Uses{u.Access & v.Access, llvm.Captures{Other: u.Captures.Other & v.Captures.Other, Ret: u.Captures.Ret & v.Captures.Ret},
		u.Frees && v.Frees}
}

// Within reports whether v allows all that u does.
func (u Uses) Within(v Uses) bool { return u.and(v) == u }

// Under returns what is left of u in a function that makes the given promises.
func (u Uses) Under(p Promises, result *llvm.Type) Uses {
	u.Access &= p.Memory[llvm.ArgMem]
	u.Frees = u.Frees && !p.Has(NoFree) && u.Access&llvm.Write != 0
	if result.IsVoid() {
		u.Captures.Ret = llvm.CaptureNone
	}
	// Without a write, a result or an exception, a callee can tell only by whether it returns.
	if !p.Allows(llvm.Write) && result.IsVoid() && p.Has(NoUnwind) {
		u.Captures.Other &^= llvm.CaptureProvenance
		if p.Has(WillReturn) {
			u.Captures.Other = llvm.CaptureNone
		}
	}
	return u
}
