package xlsxread

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/table/input"
)

// outline lists a document's elements, with the attribute r of each and the text of each <t>.
func outline(s *scanner, out *strings.Builder) {
	fmt.Fprintf(out, "<%s %q>", s.name(), s.attr("r"))
	if s.is("t") {
		fmt.Fprintf(out, "%q", s.appendText(nil))
	} else {
		for s.child() {
			outline(s, out)
		}
	}
	out.WriteString("</>")
}

// standardOutline is outline by encoding/xml. It reports false for what that
// refuses, and for what the scanner refuses on purpose.
func standardOutline(document []byte) (string, bool) {
	var out, text strings.Builder
	decoder := xml.NewDecoder(bytes.NewReader(document))
	depth, inText := 0, false
	for {
		token, err := decoder.Token()
		if err != nil {
			return out.String(), err == io.EOF && out.Len() > 0 //nolint:errorlint // a wrapped EOF is a failure
		}
		ended := depth == 0 && out.Len() > 0
		switch token := token.(type) {
		case xml.Directive:
			return "", false
		case xml.ProcInst:
			if token.Target == "xml" && string(token.Inst) != `version="1.0" encoding="UTF-8"` {
				return "", false
			}
		case xml.CharData:
			text.Write(token)
			if ended {
				return "", false
			}
		case xml.StartElement:
			depth++
			if ended || inText || depth > maxDepth || strings.Contains(token.Name.Local, ":") {
				return "", false
			}
			r, found := "", false
			for _, a := range token.Attr {
				if a.Name == (xml.Name{Local: "r"}) && !found {
					r, found = a.Value, true
				}
			}
			fmt.Fprintf(&out, "<%s %q>", token.Name.Local, r)
			inText = token.Name.Local == "t"
			text.Reset()
		case xml.EndElement:
			if inText {
				fmt.Fprintf(&out, "%q", text.String())
			}
			out.WriteString("</>")
			depth, inText = depth-1, false
		}
	}
}

func FuzzScannerAgreesWithEncodingXML(f *testing.F) {
	f.Add([]byte(`<?xml version="1.0" encoding="UTF-8"?><x:a xmlns:x="u"><b r = 'a>"&lt;' s=""/><t>a&#x41;&amp;<![CDATA[<]]]><!-- > --><?a ?>b</t ></x:a>`), uint8(0))
	f.Add([]byte("<a r='\r\n'>text<t/><t>\r\n\r&#13;</t></a><!---->"), uint8(7))
	f.Add([]byte(manyRows(1)), uint8(200))
	f.Fuzz(func(t *testing.T, document []byte, buffer uint8) {
		s := newScanner(bytes.NewReader(document), int64(len(document)))
		s.buf = make([]byte, 0, 1+int(buffer)) // so that every token meets its end
		var got strings.Builder
		if s.root() {
			outline(s, &got)
		}
		s.finish()

		want, ok := standardOutline(document)
		// encoding/xml reads a reference to a surrogate as U+FFFD.
		if !ok || len(document) > maxName && s.err != nil || strings.ContainsRune(want, '\uFFFD') {
			return
		}
		if got.String() != want || s.err != nil {
			t.Errorf("got %s, %v\nwant %s", &got, s.err, want)
		}
	})
}

func FuzzSheetsAreReadInOrderOrRefused(f *testing.F) {
	f.Add(manyRows(3), uint8(1))
	f.Add(`<row><c t="inlineStr"><is><r><t>_x000D_</t></r></is></c><c t="d"><v>10:00:00</v></c></row><row><c r="C4" s="2"><f/><v>1e3</v></c></row>`, uint8(2))
	f.Fuzz(func(t *testing.T, rows string, after uint8) {
		file := withRows(rows).zipped(zip.Store)
		book, err := Open(t.Context(), memory{file: file}, checkpoint.Object{Size: int64(len(file))}, Limits{})
		if err != nil {
			t.Fatal(err)
		}
		defer book.Close()
		all, err := readAll(book, "", 0)
		if input.Refused(err) {
			return
		}
		var want []Row
		for i, row := range all {
			if i > 0 && row.Number <= all[i-1].Number {
				t.Errorf("row %d follows row %d", row.Number, all[i-1].Number)
			}
			if row.Number > int64(after) {
				want = append(want, row)
			}
		}
		got, errAfter := readAll(book, "", int64(after))
		if err != nil || errAfter != nil || describe(got) != describe(want) {
			t.Errorf("after row %d: got %q, %v, %v; want %q", after, describe(got), err, errAfter, describe(want))
		}
	})
}
