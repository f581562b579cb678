package transfer

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

// readAll returns the records without their line numbers, as far as the first fault.
func readAll(file io.Reader) (records []Record, _ error) {
	for r, err := range Read(file) {
		if r.Flaw != nil {
			err = &Refusal{r}
		}
		if err != nil {
			return records, err
		}
		r.Line = 0
		records = append(records, r)
	}
	return records, nil
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "sequence,tenant,scope1,last\nline,Zürich,1042,1500\nline,acme,7,3\n"
	want := []Record{
		{Sequence: "line", Tenant: "Zürich", Scope: []string{"1042"}, Last: 1500},
		{Sequence: "line", Tenant: "acme", Scope: []string{"7"}, Last: 3},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	for name, file := range map[string]string{
		"clean":         clean,
		"no last break": strings.TrimSpace(clean),
		"BOM and CRLF":  "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":            strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16, tabs":  utf16,
		"semicolons":    "sep=;\n" + strings.ReplaceAll(clean, ",", ";"),
		"padded":        strings.ReplaceAll(clean, ",", ", "),
		"empty columns": strings.ReplaceAll(clean, "\n", ",,\n"),
		"empty rows":    "\nCounters, 2020\n" + strings.ReplaceAll(clean, "\n", "\n,,,\n\n"),
		"other header":  "Last,Scope 1,TENANT,Sequence\n1500,1042,Zürich,line\n3,7,acme,line\n",
		"formatted":     strings.NewReplacer("1500", `"1,500.00"`, ",3", ",3.0").Replace(clean),
		"joined":        "sequence,tenant,scope,last\nline,Zürich,1042,1500\n\uFEFFsequence,last,tenant,scope1\nline,3,acme,7\n",
		"JSON Lines": "\uFEFF" + `{"sequence":"line","tenant":"Zürich","scope":["1042"],"last":"1500"}` + "\r\n\r\n" +
			`{"sequence":"line","tenant":"acme","scope":[7],"period":null,"last":3}`,
	} {
		if got, err := readAll(iotest.OneByteReader(strings.NewReader(file))); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestDoubtfulLinesAreRefused(t *testing.T) {
	const header = "sequence,scope1,scope2,last\r\n"
	for file, want := range map[string]string{
		header + "a,1,,5\r\n\r\na,1,,2.02E+13":              `line 4: last "2.02E+13" was rounded`,
		header + `a,"2,02E+13",,5`:                          `line 2: scope1 "2,02E+13" was rounded`,
		header + "a,1,,201605131024011000":                  "only zeros after its 15th digit",
		header + "a,201605131024011000,,5":                  "only zeros after its 15th digit",
		header + "a,1042.0,,5":                              "a spreadsheet formatted",
		header + "a, 1042,,5":                               "spaces around it",
		header + "a,Z\xfcrich,,5":                           "not UTF-8",
		header + "a,1\u200b,,5":                             "invisible",
		header + "a,,2,5":                                   "scope2 is filled in, but not scope1",
		header + "a,1,,1.000":                               "thousands or decimals",
		header + "a,1,,1.5":                                 "not a whole number",
		header + "a,1,,":                                    "is empty",
		header + "a,1,,9223372036854775808":                 "64 bits",
		header + "a,1,,1,500":                               "column 5, which has no name",
		header + "a,\"1,,5\na,2,,6":                         "line 2: extraneous or missing",
		header + strings.Repeat("a", 2*MaxLine):             "line 2: it is longer than",
		"sequence,order,last\n":                             `line 1: there is a column "order"`,
		"sequence,last,last\n":                              "two columns",
		"sequence,scope1\n":                                 "needs a column named last",
		"a,1,5\n":                                           "no header",
		"":                                                  "empty",
		`{"sequence":"a","last":201605131024011014}`:        "as a string",
		`{"sequence":"a","scope":[2.02e13],"last":1}`:       "as a string",
		`{"sequence":"a","tennant":"b","last":1}`:           "tennant",
		`{"sequence":"a","last":1} {"sequence":"b"}`:        "more text",
		`{"sequence":"a"`:                                   "does not end",
		`{"sequence":"a","scope":"b","last":1}`:             "scope cannot be a JSON string",
		"{\"sequence\":\"\xff\",\"last\":1}":                "not UTF-8",
		`{"sequence":"a","definition":{},"last":1}`:         "both",
		`{"sequence":"a","definition":{"version":2,"x":1}}`: "upgrade",
	} {
		if _, err := readAll(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", file, err, want)
		}
	}
}

func TestLongNumbersThatAreExact(t *testing.T) {
	for _, rows := range []string{"a,'201605131024011000", "a,201605131024011014\na,201605131024011000"} {
		got, err := readAll(strings.NewReader("sequence,last\n" + rows))
		if err != nil || got[len(got)-1].Last != 201605131024011000 {
			t.Errorf("%q: got %+v, %v", rows, got, err)
		}
	}
}

func TestAFailedReadGivesNoPartOfALine(t *testing.T) {
	got, err := readAll(io.MultiReader(strings.NewReader("sequence,last\na,12"), iotest.ErrReader(io.ErrClosedPipe)))
	if len(got) > 0 || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestCellsThatASpreadsheetWouldChangeAreMarked(t *testing.T) {
	for text, want := range map[string]string{
		"order-line": "order-line", "订单": "订单", "1042": "1042", "0": "0",
		"007": "'007", "202002280001": "'202002280001", "Mar-1": "'Mar-1", "true": "'true", "1e5": "'1e5",
		"=1+1": "'=1+1", "a;=1": `'a\x3B=1`, "a ": `'a\x20`, "\xff\n": `'\xFF\x0A`, `\x41`: `'\x5Cx41`,
	} {
		if got := cell(text); got != want {
			t.Errorf("cell(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add("order", "acme", "007", "", int64(201605131024011000))
	f.Add("sequence", "=1+1", " a\r\n\"b\" ", "\xff\x00\uFFFD", int64(-5))
	f.Add("@a;+b", "'", `\x41`, "2.02E+13", int64(0))
	f.Fuzz(func(t *testing.T, name, tenant, a, b string, last int64) {
		if len(name+tenant+a+b) > 1000 {
			t.Skip("past the limits of a counter")
		}
		want := []Record{
			{Sequence: name, Definition: &Definition{Version: formatVersion, Pattern: "a;=b{seq}", Scope: []jsonText{jsonText(a)}}},
			{Sequence: name, Tenant: tenant, Scope: []string{a, b}, Period: "2020-02", Last: last},
		}
		var table, lines bytes.Buffer
		for file, w := range map[*bytes.Buffer]writer{&table: newCSVWriter(&table, 3), &lines: newJSONWriter(&lines)} {
			if err := errors.Join(w.write(want[0]), w.write(want[1]), w.flush()); err != nil {
				t.Fatal(err)
			}
			if got, err := readAll(bytes.NewReader(file.Bytes())); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%q reads as %+v, %v", file, got, err)
			}
		}
		rows, err := csv.NewReader(&table).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			for _, cell := range row {
				if strings.IndexAny(cell, "=+-@ ") == 0 || strings.ContainsAny(cell, ";\t\r\n") {
					t.Errorf("%q could run as a formula", cell)
				}
			}
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add("sequence;scope;last\r\na;'\\x41;1.500\r\n\"b;;\n")
	f.Add(`{"sequence":{"base64":"/w=="},"definition":{"zone":"UTC"}}` + "\n" + `{"last":1}`)
	f.Add("\xff\xfes\x00")
	f.Fuzz(func(t *testing.T, file string) {
		line := 0
		for r, err := range Read(strings.NewReader(file)) {
			if err == nil && r.Line <= line {
				t.Fatalf("line %d follows line %d", r.Line, line)
			}
			line = r.Line
		}
	})
}
