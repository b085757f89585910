package migrate

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A file collects edits to its bytes. hclwrite formats only the new text, since a file that
// passes through it comes out with its spacing changed.
type file struct {
	name, path string
	text       []byte
	body       *hclsyntax.Body

	edits []edit
	// oneLiners holds what is added to blocks that are written on one line, which have to be opened up.
	oneLiners map[*hclsyntax.Block]string
}

// An edit replaces the bytes from start to end. Its text has plain line breaks.
type edit struct {
	start, end int
	text       string
}

func replacing(r hcl.Range, text string) edit { return edit{r.Start.Byte, r.End.Byte, text} }

// applyEdits gives a part of the text with its edits. An edit inside what another replaces is void.
func applyEdits(text []byte, start, end int, edits []edit) []byte {
	isInsertion := func(e edit) int { return min(e.end-e.start, 1) }
	slices.SortStableFunc(edits, func(a, b edit) int {
		return cmp.Or(a.start-b.start, isInsertion(a)-isInsertion(b), b.end-a.end)
	})
	var out []byte
	for _, e := range edits {
		if e.start >= start && e.end <= end {
			out = append(append(out, text[start:e.start]...), e.text...)
			start = e.end
		}
	}
	return append(out, text[start:end]...)
}

// edited gives the file with its edits, if it has any. They may leave it empty.
func (f *file) edited() (text []byte, changed bool) {
	edits := slices.Clone(f.edits)
	for b, added := range f.oneLiners {
		edits = append(edits, f.openUp(b, added)...)
	}
	if len(edits) == 0 {
		return nil, false
	}
	if 2*bytes.Count(f.text, []byte("\r\n")) > bytes.Count(f.text, []byte("\n")) {
		for i := range edits {
			edits[i].text = strings.ReplaceAll(edits[i].text, "\n", "\r\n")
		}
	}
	return applyEdits(f.text, 0, len(f.text), edits), true
}

func (f *file) source(r hcl.Range) string { return string(r.SliceBytes(f.text)) }

// textBetween gives a part of the file with the edits so far, and with plain line breaks.
func (f *file) textBetween(start, end int) string {
	var inside []edit
	for _, e := range f.edits {
		if e.start >= start && e.end <= end && e.start < end && e.end > start {
			inside = append(inside, e)
		}
	}
	return strings.ReplaceAll(string(applyEdits(f.text, start, end, inside)), "\r\n", "\n")
}

func (f *file) textOf(r hcl.Range) string { return f.textBetween(r.Start.Byte, r.End.Byte) }

func (f *file) replace(r hcl.Range, text string) { f.edits = append(f.edits, replacing(r, text)) }

func (f *file) insert(offset int, text string) { f.edits = append(f.edits, edit{offset, offset, text}) }

// wrap puts an argument's value between two texts.
func (f *file) wrap(expr hclsyntax.Expression, before, after string) {
	if strings.Contains(f.source(expr.Range()), "<<") { // A heredoc's last line must hold nothing else.
		after = "\n" + f.indentAt(expr.Range().Start.Byte) + after
	}
	f.insert(expr.Range().Start.Byte, before)
	f.insert(expr.Range().End.Byte, after)
}

// unwrapped gives the edits that leave only a call's argument, in parentheses if it has lines of its own.
func unwrapped(call *hclsyntax.FunctionCallExpr) []edit {
	edits := []edit{replacing(call.NameRange, "")}
	inner := call.Args[0].Range()
	if call.OpenParenRange.End.Byte == inner.Start.Byte && inner.End.Byte == call.CloseParenRange.Start.Byte {
		return append(edits, replacing(call.OpenParenRange, ""), replacing(call.CloseParenRange, ""))
	}
	return edits
}

// rename gives an argument another name, and keeps its equals sign in its column if there is room.
func (f *file) rename(in *hclsyntax.Block, argument *hclsyntax.Attribute, name string) {
	start, gap := argument.NameRange.Start.Byte, f.text[argument.NameRange.End.Byte:argument.EqualsRange.Start.Byte]
	if len(gap) == 0 || len(bytes.Trim(gap, " ")) > 0 || len(in.Body.Attributes) == 1 {
		f.replace(argument.NameRange, name)
		return
	}
	end := argument.EqualsRange.Start.Byte
	f.edits = append(f.edits, edit{start, end, name + strings.Repeat(" ", max(1, end-start-len(name)))})
}

// remove takes out an argument or a block, with its line unless a comment shares that.
func (f *file) remove(r hcl.Range) {
	start, end := r.Start.Byte, r.End.Byte
	before, lineEnd := f.skipBack(start, " \t"), f.lineEnd(end)
	if len(bytes.TrimSpace(f.text[end:lineEnd])) == 0 && before > 0 && f.text[before-1] == '\n' {
		start, end = f.skipBack(before-1, "\r"), lineEnd
	}
	f.edits = append(f.edits, edit{start, end, ""})
}

// removeBlock also takes out the blank lines that set the block apart from the one before.
func (f *file) removeBlock(b *hclsyntax.Block) {
	r := b.Range()
	if before := f.skipBack(r.Start.Byte, " \t\r\n"); before > 0 {
		r.Start.Byte = min(f.lineEnd(before), r.Start.Byte) // What is added below that line starts at its end.
	}
	f.replace(r, "")
}

func (f *file) skipBack(offset int, characters string) int {
	return len(bytes.TrimRight(f.text[:offset], characters))
}

// lineEnd gives the end of the line on which an argument or a block ends, past any comments.
func (f *file) lineEnd(offset int) int {
	for {
		rest := bytes.TrimLeft(f.text[offset:], " \t")
		comment, _, closed := bytes.Cut(rest, []byte("*/"))
		if !bytes.HasPrefix(rest, []byte("/*")) || !closed {
			break
		}
		offset = len(f.text) - len(rest) + len(comment) + len("*/")
	}
	line, _, _ := bytes.Cut(f.text[offset:], []byte("\n"))
	return offset + len(bytes.TrimSuffix(line, []byte("\r")))
}

func (f *file) indentAt(offset int) string {
	line := f.text[bytes.LastIndexByte(f.text[:offset], '\n')+1 : offset]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// indented formats new arguments or blocks, and starts each of their lines.
func indented(text, indent string) string {
	var out strings.Builder
	for line := range strings.SplitSeq(string(hclwrite.Format([]byte(text))), "\n") {
		if out.WriteString("\n"); line != "" {
			out.WriteString(indent + line)
		}
	}
	return out.String()
}

func isOneLiner(b *hclsyntax.Block) bool {
	for _, argument := range b.Body.Attributes {
		return argument.NameRange.Start.Line == b.OpenBraceRange.Start.Line
	}
	return len(b.Body.Blocks) == 0 && b.OpenBraceRange.Start.Line == b.CloseBraceRange.Start.Line
}

// addAfter adds lines below an argument of a block.
func (f *file) addAfter(b *hclsyntax.Block, argument *hclsyntax.Attribute, lines string) {
	switch {
	case isOneLiner(b):
		if f.oneLiners == nil {
			f.oneLiners = map[*hclsyntax.Block]string{}
		}
		f.oneLiners[b] += indented(lines, f.indentAt(b.TypeRange.Start.Byte)+"  ")
	case argument == nil:
		f.insert(f.lineEnd(b.OpenBraceRange.End.Byte), indented(lines, f.indentAt(b.TypeRange.Start.Byte)+"  "))
	default:
		f.insert(f.lineEnd(argument.SrcRange.End.Byte), indented(lines, f.indentAt(argument.SrcRange.Start.Byte)))
	}
}

// add adds lines below a block's arguments. A blank line keeps `fmt` from aligning the two groups.
func (f *file) add(b *hclsyntax.Block, lines ...string) {
	if len(lines) == 0 {
		return
	}
	if arguments := tfdata.ArgumentsInOrder(b.Body); len(arguments) > 0 {
		f.addAfter(b, arguments[len(arguments)-1], "\n"+strings.Join(lines, "\n"))
	} else {
		f.addAfter(b, nil, strings.Join(lines, "\n"))
	}
}

// prepend adds items at the start of an object or a list, each on its own line if the first one is.
func (f *file) prepend(expr hclsyntax.Expression, items ...string) {
	open := expr.Range().Start.Byte + 1
	onOneLine := !bytes.HasPrefix(bytes.TrimLeft(f.text[open:], " \t\r"), []byte("\n"))
	for _, item := range items {
		isList, lines := f.text[open-1] == '[', indented(item, f.indentAt(open)+"  ")
		switch {
		case onOneLine && isList:
			f.insert(open, item+", ")
		case onOneLine:
			f.insert(open, " "+strings.TrimSpace(lines)+",")
		case isList:
			f.insert(open, lines+",")
		default:
			f.insert(open, lines)
		}
	}
}

func (f *file) openUp(b *hclsyntax.Block, added string) []edit {
	indent := "\n" + f.indentAt(b.TypeRange.Start.Byte)
	open, closing := b.OpenBraceRange.End.Byte, b.CloseBraceRange.Start.Byte
	edits := []edit{{f.skipBack(closing, " \t"), closing + 1, added + indent + "}"}}
	if len(b.Body.Attributes) > 0 {
		first := len(f.text) - len(bytes.TrimLeft(f.text[open:], " \t"))
		edits = append(edits, edit{open - 1, first, "{" + indent + "  "})
	}
	return edits
}

// addBlock adds a top-level block below another.
func (f *file) addBlock(after *hclsyntax.Block, header string, lines ...string) {
	f.insert(f.lineEnd(after.CloseBraceRange.End.Byte), "\n"+indented(blockText(header, lines...), ""))
}

func blockText(header string, lines ...string) string {
	return header + " {\n" + strings.Join(lines, "\n") + "\n}"
}

// quote writes text as a string that means itself.
func quote(text string) string { return string(hclwrite.TokensForValue(cty.StringVal(text)).Bytes()) }

// unquoted is quote's result without its quotation marks, for a part of a template.
func unquoted(text string) string {
	quoted := quote(text)
	return quoted[1 : len(quoted)-1]
}
