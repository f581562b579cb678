package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
)

// A field is one value of a result, under the name that it has in JSON.
type field struct {
	name  string
	value any // a string, bool, int, int64, share, time.Time or []string
}

// A share is a fraction from 0 to 1.
type share float64

// A table prints results: aligned for people, or as one JSON object a line.
type table struct {
	json bool
	rows int
	out  *bufio.Writer
	text *tabwriter.Writer
}

// alignedRows is how many rows are held back to align them, so that a listing of any length takes constant memory.
const alignedRows = 1000

// newTable gives a command its --json flag.
func newTable(cmd *cobra.Command) *table {
	t := &table{out: bufio.NewWriter(os.Stdout)}
	t.text = tabwriter.NewWriter(t.out, 0, 0, 2, ' ', 0)
	cmd.Flags().BoolVar(&t.json, "json", false, "print one JSON object a line")
	return t
}

// row adds one result of many. The first gives the table its headings.
func (t *table) row(fields ...field) error {
	if t.json {
		return writeJSON(t.out, fields)
	}
	headings, cells := make([]string, len(fields)), make([]string, len(fields))
	for i, f := range fields {
		headings[i], cells[i] = strings.ToUpper(f.name), f.text()
	}
	if t.rows == 0 {
		fmt.Fprintln(t.text, strings.Join(headings, "\t"))
	}
	fmt.Fprintln(t.text, strings.Join(cells, "\t"))
	if t.rows++; t.rows%alignedRows == 0 {
		return t.flush()
	}
	return nil
}

// only prints the one result of a command, a field to a line.
func (t *table) only(fields ...field) error {
	if t.json {
		return cmp.Or(writeJSON(t.out, fields), t.flush())
	}
	for _, f := range fields {
		fmt.Fprintf(t.text, "%s\t%s\n", f.name, f.text())
	}
	return t.flush()
}

func (t *table) flush() error { return cmp.Or(t.text.Flush(), t.out.Flush()) }

func (f field) text() string {
	switch v := f.value.(type) {
	case string:
		if v != strings.TrimSpace(v) {
			return strconv.Quote(v)
		}
		return cmp.Or(printable(v), "-")
	case []string:
		parts := make([]string, len(v))
		for i, part := range v {
			if parts[i] = printable(part); part == "" || strings.Contains(part, " ") {
				parts[i] = strconv.Quote(part)
			}
		}
		return cmp.Or(strings.Join(parts, " "), "-")
	case time.Time:
		if v.IsZero() {
			return "-"
		}
		return v.Format(time.RFC3339)
	case share:
		return fmt.Sprintf("%.1f%%", 100*v)
	}
	return fmt.Sprint(f.value)
}

func writeJSON(out io.Writer, fields []field) error {
	members := make([]string, len(fields))
	for i, f := range fields {
		switch v := f.value.(type) {
		case int64: // many readers of JSON would round it
			f.value = strconv.FormatInt(v, 10)
		case []string:
			f.value = append([]string{}, v...)
		case time.Time:
			if v.IsZero() {
				f.value = nil
			}
		}
		value, err := json.Marshal(f.value)
		if err != nil {
			return err
		}
		members[i] = `"` + f.name + `":` + string(value)
	}
	// encoding/json leaves some control characters as they are.
	_, err := fmt.Fprintf(out, "{%s}\n", escapeControls(strings.Join(members, ","), func(character string) string {
		return fmt.Sprintf(`\u%04x`, []rune(character)[0])
	}))
	return err
}

// tell writes a remark for the person at the terminal.
func tell(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "ordo:", printable(fmt.Sprintf(format, args...)))
}
