package transfer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxLine is the longest line of a file, in bytes.
	MaxLine = 32 << 10
	// maxTitles is how many lines of text may stand above a CSV header.
	maxTitles = 20
)

// A parser reads one format, a line at a time. It returns errNoRecord for a line that holds none.
type parser func(line string) (Record, error)

var (
	errNoRecord = errors.New("no record")
	errNoHeader = errors.New("there is no header. Start a CSV file with a line that names its columns, such as sequence,scope1,last, " +
		"and save it as UTF-8; or give one JSON object a line")
)

// Read yields the records of a CSV or JSON Lines file, which its first line tells apart.
// A bad line gives a record with a Flaw. An error means that the rest cannot be read.
func Read(file io.Reader) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
		lines.Buffer(nil, MaxLine+len("\r\n"))
		lines.Split(splitLines)
		var parse parser
		number, titles := 0, 0
		for titles <= maxTitles && lines.Scan() && lines.Err() == nil { // a failed read may have cut the line short
			number++
			// Files that were joined have a byte order mark at each join.
			line := strings.TrimPrefix(lines.Text(), "\uFEFF")
			switch text := strings.TrimSpace(line); {
			case text == "":
				continue
			case parse != nil:
			case titles == 0 && text[0] == '{':
				parse = parseJSON
			default:
				table, err := readHeader(line)
				if errors.Is(err, errNoHeader) {
					titles++
				} else if err != nil {
					yield(Record{}, &Refusal{Record{Line: number, Flaw: err}})
					return
				} else {
					parse = table.parse
				}
				continue
			}
			record, err := parse(line)
			record.Line, record.Flaw = number, err
			if !errors.Is(err, errNoRecord) && !yield(record, nil) {
				return
			}
		}
		switch err := lines.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			yield(Record{}, &Refusal{Record{Line: number + 1, Flaw: fmt.Errorf("it is longer than %d bytes; give one counter a line", MaxLine)}})
		case err != nil:
			yield(Record{}, err)
		case parse == nil && titles > 0:
			yield(Record{}, errNoHeader)
		case parse == nil:
			yield(Record{}, errors.New("the file is empty"))
		}
	}
}

// splitLines is [bufio.ScanLines] that also ends a line at a lone CR, as Excel's "CSV (Macintosh)" does.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	switch end := bytes.IndexAny(data, "\r\n"); {
	case end < 0 || data[end] == '\r' && end+1 == len(data):
		return bufio.ScanLines(data, atEOF)
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	default:
		return end + 1, data[:end], nil
	}
}
