package cli

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// isControl reports whether a terminal would act on r, or reorder the line for it.
func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// escapeControls replaces each control character, and each byte that is not UTF-8.
func escapeControls(text string, escape func(character string) string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isControl) {
		return text
	}
	var b strings.Builder
	for character := range strings.SplitSeq(text, "") {
		if !utf8.ValidString(character) || strings.ContainsFunc(character, isControl) {
			character = escape(character)
		}
		b.WriteString(character)
	}
	return b.String()
}

// printable makes users' text safe to show on one line, with escapes such as \n and \x1b.
func printable(text string) string {
	return escapeControls(text, func(character string) string { return strings.Trim(strconv.Quote(character), `"`) })
}

// printableLines is printable for a message that is laid out with newlines and tabs.
func printableLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = printable(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}
