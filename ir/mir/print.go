package mir

import (
	"fmt"
	"strconv"
	"strings"
)

const bodyHeader = "body:             |"

// String prints the module as llc would. Keys other than "registers:" and
// "body:" keep the text they were read with.
func (m *Module) String() string {
	var out strings.Builder
	if m.IR != nil {
		out.WriteString("--- |\n" + m.irText + "...\n")
	}
	for _, f := range m.Functions {
		f.print(&out, m.Newest)
	}
	return out.String()
}

// String prints the function as one YAML document.
func (f *Function) String() string {
	var out strings.Builder
	f.print(&out, NewestRelease)
	return out.String()
}

func (f *Function) print(out *strings.Builder, release Release) {
	out.WriteString("---\n")
	for _, h := range f.fields {
		switch {
		case h.key == "body":
			out.WriteString(bodyHeader + "\n")
			for i, b := range f.Blocks {
				if i > 0 {
					out.WriteString("  \n")
				}
				f.printBlock(out, b, release)
			}
		case h.key == "registers" && len(f.declared) > 0:
			out.WriteString("registers:\n")
			for _, d := range f.declared {
				fmt.Fprintf(out, "  - { id: %s, class: %s%s }\n", d.reg[1:], f.Classes[d.reg], d.rest)
			}
		default:
			out.WriteString(h.text)
		}
	}
	out.WriteString("...\n")
}

func (f *Function) printBlock(out *strings.Builder, b *Block, release Release) {
	fmt.Fprintf(out, "  bb.%d%s:\n", b.Number, b.suffix)
	for _, line := range b.preamble {
		out.WriteString("    " + line + "\n")
	}
	if len(b.preamble) > 0 && len(b.Instrs) > 0 {
		out.WriteString("  \n")
	}
	for i, in := range b.Instrs {
		if release < 20 && in.Memory != "" && len(in.Args) > 0 {
			in = in.Clone()
			in.Args[len(in.Args)-1].Comment = "" // these releases cannot read a comment before "::"
		}
		switch text := f.Format(in); {
		case in.opensBundle:
			out.WriteString("    " + text + " {\n")
		case in.Bundled:
			out.WriteString("      " + text + "\n")
		default:
			out.WriteString("    " + text + "\n")
		}
		if in.Bundled && (i+1 == len(b.Instrs) || !b.Instrs[i+1].Bundled || b.Instrs[i+1].opensBundle) {
			out.WriteString("    }\n")
		}
	}
}

// Format prints one instruction, with the register classes of f.
func (f *Function) Format(in *Instr) string {
	var out strings.Builder
	if len(in.Defs) > 0 {
		out.WriteString(f.formatOperands(in.Defs, true) + " = ")
	}
	for _, flag := range in.Flags {
		out.WriteString(flag + " ")
	}
	out.WriteString(in.Opcode)
	if len(in.Args) > 0 {
		out.WriteString(" " + f.formatOperands(in.Args, false))
	}
	if in.Memory != "" {
		out.WriteString(" :: " + in.Memory)
	}
	return out.String()
}

func (f *Function) formatOperands(operands []Operand, defs bool) string {
	var out strings.Builder
	for i, o := range operands {
		if i > 0 {
			out.WriteString(", ")
		}
		for bit, name := range regFlagNames() {
			if o.Flags&(1<<bit) != 0 {
				out.WriteString(name + " ")
			}
		}
		out.WriteString(o.String())
		if class := f.Classes[o.Reg]; class != "" && (defs || o.showClass) {
			out.WriteString(":" + string(class))
		}
		if o.Kind == Register {
			out.WriteString(o.Text)
		}
		if o.Comment != "" {
			out.WriteString(" /* " + o.Comment + " */")
		}
	}
	return out.String()
}

// String prints what the operand names, without flags, class or comment.
func (o Operand) String() string {
	switch {
	case o.Kind == Register && o.Sub != "":
		return string(o.Reg) + "." + o.Sub
	case o.Kind == Register:
		return string(o.Reg)
	case o.Kind == Immediate:
		return strconv.FormatInt(o.Imm, 10)
	case o.Kind == BlockRef:
		return "%bb." + strconv.FormatInt(o.Imm, 10)
	}
	return o.Text
}
