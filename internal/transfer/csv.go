package transfer

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ordo/ordo/internal/key"
)

// A column is the meaning of a CSV column. Scope parts follow firstScope in order.
type column int

const (
	unnamed column = iota
	sequenceColumn
	tenantColumn
	periodColumn
	lastColumn
	expiresColumn
	definitionColumn
	firstScope
	columns = firstScope + key.MaxParts
)

const scopeColumn = "scope"

var columnNames = func() []string {
	names := []string{"", "sequence", "tenant", "period", "last", "expires", "definition"}
	for i := range key.MaxParts {
		names = append(names, scopeColumn+strconv.Itoa(i+1))
	}
	return names
}()

func (c column) String() string { return columnNames[c] }

// columnNamed returns a negative column for an unknown name.
func columnNamed(name string) column {
	name = strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(name, "_", "")), ""))
	if name == scopeColumn {
		return firstScope
	}
	return column(slices.Index(columnNames, name))
}

// A table reads the lines below a CSV header.
type table struct {
	line    strings.Reader
	cells   *csv.Reader
	columns []column
	padded  bool // the header has spaces beside its separators, so the cells do too
	doubts  [columns]doubts
}

// readHeader returns errNoHeader unless some separator splits the line into the required columns.
func readHeader(line string) (*table, error) {
	for _, separator := range ",;\t|" {
		t := &table{padded: strings.Contains(line, string(separator)+" ")}
		t.cells = csv.NewReader(&t.line)
		t.cells.Comma, t.cells.FieldsPerRecord, t.cells.ReuseRecord = separator, -1, true
		t.cells.TrimLeadingSpace = t.padded && separator != '\t'
		names, _ := t.split(line)
		for _, name := range names {
			t.columns = append(t.columns, columnNamed(name))
		}
		if len(names) < 2 || !slices.Contains(t.columns, sequenceColumn) && !slices.Contains(t.columns, lastColumn) {
			continue
		}
		for i, c := range t.columns {
			if c < 0 {
				return nil, fmt.Errorf("there is a column %.40q; the columns are sequence, tenant, scope1, scope2 and so on, period, last, expires and definition", names[i])
			} else if c != unnamed && slices.Contains(t.columns[:i], c) {
				return nil, fmt.Errorf("there are two columns named %s", c)
			}
		}
		for _, required := range []column{sequenceColumn, lastColumn} {
			if !slices.Contains(t.columns, required) {
				return nil, fmt.Errorf("the header needs a column named %s", required)
			}
		}
		return t, nil
	}
	return nil, errNoHeader
}

func (t *table) split(line string) ([]string, error) {
	t.line.Reset(line)
	cells, err := t.cells.Read()
	if misquoted, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, fmt.Errorf(`%w; put the cell in quotes, on one line, and write a quote in it as ""`, misquoted.Err)
	}
	return cells, err
}

func (t *table) parse(line string) (r Record, err error) {
	cells, err := t.split(line)
	if err != nil {
		return r, err
	}
	var row [columns]string
	for i, cell := range cells {
		switch {
		case strings.TrimSpace(cell) == "":
		case i >= len(t.columns) || t.columns[i] == unnamed:
			return r, fmt.Errorf("%.40q is in column %d, which has no name; put a cell that holds %q in quotes", cell, i+1, t.cells.Comma)
		case t.padded:
			row[t.columns[i]] = strings.TrimSpace(cell)
		default:
			row[t.columns[i]] = cell
		}
	}
	if row == [columns]string{} {
		return r, errNoRecord
	}
	// Files that were joined have a header each.
	if strings.EqualFold(row[sequenceColumn], sequenceColumn.String()) {
		if next, err := readHeader(line); err == nil {
			t.columns = next.columns
			return r, errNoRecord
		}
	}
	return t.record(row)
}

func (t *table) record(row [columns]string) (r Record, err error) {
	text := func(c column) string {
		value, flaw := t.doubts[c].text(row[c])
		if flaw != nil && err == nil {
			err = fmt.Errorf("%s %.64q %w", c, row[c], flaw)
		}
		return value
	}
	r.Sequence, r.Tenant = text(sequenceColumn), text(tenantColumn)
	r.Period, r.Expires = unmarked(row[periodColumn]), unmarked(row[expiresColumn])
	for c := firstScope; c < columns; c++ {
		if row[c] == "" {
			continue
		}
		if missing := firstScope + column(len(r.Scope)); missing != c {
			return r, fmt.Errorf("%s is filled in, but not %s; write an empty part as %s", c, missing, mark)
		}
		r.Scope = append(r.Scope, text(c))
	}
	switch {
	case err != nil:
	case row[definitionColumn] == "":
		if r.Last, err = t.doubts[lastColumn].number(row[lastColumn]); err != nil {
			err = fmt.Errorf("%s %.64q %w", lastColumn, row[lastColumn], err)
		}
	case row[lastColumn] != "":
		err = errBoth
	default:
		r.Definition, err = readDefinition(row[definitionColumn])
	}
	return r, err
}

var errBoth = errors.New("it has both a definition and a last number; give each a line of its own")

type csvWriter struct {
	out        *csv.Writer
	scopeParts int
}

func newCSVWriter(out io.Writer, scopeParts int) *csvWriter {
	w := &csvWriter{csv.NewWriter(out), scopeParts}
	// Without a byte order mark, Excel would garble every name that is not ASCII.
	// A failure stays in the buffer, for flush to report.
	_ = w.out.Write(slices.Concat(
		[]string{"\uFEFF" + sequenceColumn.String(), tenantColumn.String()},
		columnNames[firstScope:][:scopeParts],
		columnNames[periodColumn:firstScope]))
	return w
}

func (w *csvWriter) write(r Record) error {
	if len(r.Scope) > w.scopeParts {
		return fmt.Errorf("sequence %q was defined during the export; run it again", r.Sequence)
	}
	scope := make([]string, w.scopeParts)
	for i, part := range r.Scope {
		scope[i] = cmp.Or(cell(part), mark)
	}
	last, definition := cell(strconv.FormatInt(r.Last, 10)), ""
	if r.Definition != nil {
		data, err := json.Marshal(r.Definition)
		if err != nil {
			return err
		}
		last, definition = "", strings.ReplaceAll(string(data), ";", `\u003b`) // as in cell
	}
	return w.out.Write(slices.Concat([]string{cell(r.Sequence), cell(r.Tenant)}, scope, []string{cell(r.Period), last, r.Expires, definition}))
}

func (w *csvWriter) flush() error {
	w.out.Flush()
	return w.out.Error()
}
