// Package fuzz holds only fuzz targets, which take any text through the parser,
// the printer, the verifier and the checker. "make fuzz" runs them.
package fuzz
