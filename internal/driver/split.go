package driver

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/assay-tv/assay"
)

// moment says when a dump was taken.
type moment uint8

const (
	atStart moment = iota // of a compilation
	beforePass
	afterPass
	invalidated // after a pass that deleted the loop or the cycle of calls that it ran on
	atSelection // when instruction selection starts on a function
	filtered    // after a pass that an option kept from being printed
	noEvent     // a banner that says that nothing happened
)

// dump is a banner and the IR that follows it, if any does.
type dump struct {
	when      moment
	pass      string
	subject   string // what the pass ran on, if the banner says
	language  assay.Language
	line      int
	text      string
	isPartial bool // it is from the plugin, and holds only what changed
	isLast    bool // nothing follows it in the log
	isCut     bool // its text stops in the middle of a line or of a function
}

func (d dump) isMachine() bool { return d.language == assay.MIR }

// parseBanner reads the line that announces a dump.
func parseBanner(line string) (d dump, ok bool) {
	line = strings.TrimLeft(line, ";# ")
	if line, ok = strings.CutPrefix(line, "*** "); !ok {
		return d, false
	}
	line = strings.TrimRight(line, "\r\n")
	if rest, ok := strings.CutPrefix(line, "SIL function "); ok {
		return parseSILBanner(rest)
	}
	// The legacy pass manager adds a colon, or the function's name.
	end := strings.LastIndex(line, " ***")
	if end < 0 {
		return d, false
	}
	line, d.language = line[:end], assay.LLVM
	switch {
	case line == "IR Dump At Start":
	case line == "Final LLVM Code input to ISel":
		d.when = atSelection
	case hasSuffix(&line, " omitted because no change"), hasSuffix(&line, " ignored"):
		d.when = noEvent
		d.pass, d.subject = passAndSubject(strings.TrimPrefix(strings.TrimPrefix(line, "IR Pass "), "IR Dump After "))
	case hasSuffix(&line, " filtered out"):
		d.when = filtered
		d.pass, d.subject = passAndSubject(strings.TrimPrefix(line, "IR Dump After "))
	case hasPrefix(&line, "IR Pass ") && hasSuffix(&line, " invalidated"):
		if d.when, d.pass = invalidated, line; strings.Contains(line, "PassManager") || strings.Contains(line, "PassAdaptor") {
			d.when = noEvent
		}
	case hasPrefix(&line, "IR Dump Before "):
		d.when = beforePass
		d.pass, d.subject = passAndSubject(line)
	case hasPrefix(&line, "IR Dump After "):
		if d.when = afterPass; hasSuffix(&line, " (invalidated)") {
			d.when = invalidated
		}
		d.pass, d.subject = passAndSubject(line)
	case hasPrefix(&line, "IR Changes After "):
		d.when, d.isPartial = afterPass, true
		d.pass, d.subject = passAndSubject(line)
	case hasPrefix(&line, "IR Deleted After "):
		d.when = noEvent
	default:
		return d, false
	}
	return d, true
}

// hasPrefix and hasSuffix also remove what they find.
func hasPrefix(s *string, prefix string) (found bool) {
	*s, found = strings.CutPrefix(*s, prefix)
	return found
}

func hasSuffix(s *string, suffix string) (found bool) {
	*s, found = strings.CutSuffix(*s, suffix)
	return found
}

// passAndSubject splits "GVNPass on f". Of "Machine code sinking (machine-sink)",
// whose description may itself hold " on ", it keeps the short name.
func passAndSubject(s string) (pass, subject string) {
	if pass, subject, _ = strings.Cut(s, ") on "); subject != "" {
		pass += ")"
	} else if first, rest, _ := strings.Cut(s, " on "); !strings.HasSuffix(s, ")") || !strings.Contains(first, " ") || strings.HasSuffix(first, ">") {
		return first, rest
	}
	return shortName(pass), subject
}

func shortName(pass string) string {
	if open := strings.LastIndex(pass, " ("); open >= 0 && strings.HasSuffix(pass, ")") {
		return pass[open+2 : len(pass)-1]
	}
	return pass
}

// parseSILBanner reads "after  #7, stage A, B, pass 4: Name (tag)".
func parseSILBanner(s string) (d dump, ok bool) {
	d.language, d.when = assay.SIL, afterPass
	if strings.HasPrefix(s, "before ") {
		d.when = beforePass
	} else if !strings.HasPrefix(s, "after ") {
		return d, false
	}
	d.pass = shortName(s[strings.LastIndex(s, ":")+1:])
	return d, true
}

// body gathers the lines of one dump. The compiler's messages share the
// stream, so the dump ends at the first line that cannot be part of it.
type body struct {
	dump
	lines      strings.Builder
	inFunction bool
	closed     bool
	hasEnd     bool            // it has had the line endOfDump
	defined    map[string]bool // the functions of LLVM IR so far
}

// endOfDump follows each dump of the plugin.
const endOfDump = "; end of dump\n"

// repeats reports whether a line starts the module, or one of its functions, for the second time, as a pass that prints does.
func (b *body) repeats(line string) bool {
	if !strings.HasPrefix(line, "define ") {
		return strings.HasPrefix(line, "; ModuleID = ") && strings.HasPrefix(b.lines.String(), "; ModuleID = ")
	}
	if b.defined == nil {
		b.defined = map[string]bool{}
	}
	name := firstSymbol(line)
	again := b.defined[name]
	b.defined[name] = true
	return again
}

// take adds a line to the dump, if it belongs there.
func (b *body) take(line string) bool {
	switch {
	case b.closed:
		return false
	case b.lines.Len() == 0 && (strings.TrimSpace(line) == "" || strings.HasPrefix(line, " (function: ")):
		return true
	case b.lines.Len() == 0 && strings.HasPrefix(line, machineOpener):
		b.language = assay.MIR
	}
	switch b.language {
	case assay.MIR:
		b.closed = strings.HasPrefix(line, "# End machine code for function ")
	case assay.SIL:
		b.closed = strings.HasPrefix(line, "} // end sil function")
	default:
		if line == endOfDump {
			b.closed, b.hasEnd = true, true
			return true
		}
		if !b.inFunction && (!isTopLevel(line) || !b.isPartial && b.repeats(line)) {
			b.closed = true
			return false
		}
		b.inFunction = b.inFunction && line[0] != '}' || strings.HasPrefix(line, "define ")
	}
	b.lines.WriteString(line)
	return true
}

// isTopLevel reports whether a line can stand outside the functions of an LLVM module.
func isTopLevel(line string) bool {
	return hasAnyPrefix(line, "\n", ";", "@", "%", "$", "!", "^", "define ", "declare ", "attributes ", "target ", "source_filename", "module asm", "uselistorder")
}

// isOpen reports whether the lines so far stop inside a function.
func (b *body) isOpen() bool {
	if b.language == assay.LLVM {
		return b.inFunction || b.isPartial && !b.hasEnd
	}
	return !b.closed && (b.language == assay.MIR || strings.Contains(b.lines.String(), "\nbb"))
}

// split cuts a log at its banners, and holds one dump at a time. The other lines go to message, with their numbers.
func split(in *bufio.Reader, message func(int, string), limit int, yield func(dump) bool) error {
	current := &body{dump: dump{when: noEvent}, closed: true}
	flush := func() bool {
		current.text, current.isCut = current.lines.String(), current.isCut || current.isOpen()
		return current.line == 0 || yield(current.dump)
	}
	for n := 1; ; n++ {
		line, err := readLine(in, limit)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if line == "" {
			current.isLast = true
			flush()
			return nil
		}
		if d, ok := parseBanner(line); ok {
			if !flush() {
				return nil
			}
			d.line = n
			current = &body{dump: d, closed: d.when == noEvent || d.when == filtered}
		} else if !current.take(line) && strings.TrimSpace(line) != "" {
			message(n, line)
			// This is the start of a banner, at the very end.
			current.isCut = current.isCut || err != nil && strings.Contains(line, "*")
		}
		if current.lines.Len() > limit {
			return tooLarge(limit)
		}
	}
}

func tooLarge(limit int) error {
	if limit < assay.MaxFileSize {
		return fmt.Errorf("a dump is larger than %.4g MiB, all that can be parsed within --max-memory", float64(limit)/(1<<20))
	}
	return fmt.Errorf("a dump is larger than the limit of %d MiB", limit>>20)
}

// readLine returns a line that ends in LF, or nothing at the end of the input.
func readLine(in *bufio.Reader, limit int) (string, error) {
	part, err := in.ReadSlice('\n')
	var line strings.Builder
	for line.Write(part); errors.Is(err, bufio.ErrBufferFull); line.Write(part) {
		if line.Len() > limit {
			return "", tooLarge(limit)
		}
		part, err = in.ReadSlice('\n')
	}
	text := line.String()
	if text != "" && (err != nil || strings.HasSuffix(text, "\r\n")) {
		text = strings.TrimRight(text, "\r\n") + "\n"
	}
	return text, err
}
