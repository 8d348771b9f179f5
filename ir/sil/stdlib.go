package sil

import (
	_ "embed"
	"sync"

	"github.com/assay-tv/assay/ir"
)

//go:embed stdlib.swift
var standardText string

// standardDecls returns the layouts of the standard library, which no SIL file states.
var standardDecls = sync.OnceValue(func() *declTable {
	p := newParser(&ir.Source{Text: standardText}, newDeclTable(nil))
	p.file()
	return p.module.decls
})
