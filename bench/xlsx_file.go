package main

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/internal/table/xlsx/xlsxwrite"
)

// saveAsExcelDoes writes the workbook to import: every cell has a reference, all text is shared,
// and fractions have 17 digits.
func saveAsExcelDoes(task workbookTask) error {
	const (
		sharedPart = "xl/sharedStrings.xml"
		namespace  = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	)
	book, err := xlsxwrite.NewBook("", nil)
	if err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(task.Dir, workbookName))
	if err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	add := func(name string, write func(io.Writer)) {
		if err != nil {
			return
		}
		var part io.Writer
		part, err = archive.Create(name)
		if err == nil {
			buffered := bufio.NewWriterSize(part, 64<<10)
			write(buffered)
			err = buffered.Flush()
		}
	}

	// The small parts are Baton's own, with the shared strings added and Excel as the application.
	amend := strings.NewReplacer(
		`appName="Baton"`, `appName="xl"`,
		`</Types>`, `<Override PartName="/`+sharedPart+`" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"/></Types>`,
		`Target="styles.xml"/>`, `Target="styles.xml"/><Relationship Id="rId9" Target="sharedStrings.xml" `+
			`Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/sharedStrings"/>`)
	for name, content := range book.Index(1) {
		add(name, func(w io.Writer) { fmt.Fprint(w, amend.Replace(content)) })
	}
	var shared []string
	add(book.EntryName(0), func(w io.Writer) {
		fmt.Fprintf(w, `<worksheet %s xmlns:x14ac="http://schemas.microsoft.com/office/spreadsheetml/2009/9/ac"><dimension ref="A1:H%d"/><sheetData>`, namespace, task.Rows+1)
		shared = writeSheetRows(w, task.Rows)
		fmt.Fprint(w, book.EntryEnd())
	})
	add(sharedPart, func(w io.Writer) {
		fmt.Fprintf(w, `<sst %s uniqueCount="%d">`, namespace, len(shared))
		for _, text := range shared {
			fmt.Fprintf(w, "<si><t>%s</t></si>", text)
		}
		fmt.Fprint(w, "</sst>")
	})
	return errors.Join(err, archive.Close(), file.Sync(), file.Close())
}

// writeSheetRows returns the shared strings that the rows refer to.
func writeSheetRows(w io.Writer, rows int) (shared []string) {
	const dateStyle, daysTo1970 = 3, 25569
	indexes := map[string]int{}
	index := func(text string) int {
		if _, ok := indexes[text]; !ok {
			indexes[text] = len(shared)
			shared = append(shared, text)
		}
		return indexes[text]
	}
	fmt.Fprint(w, `<row r="1">`)
	for i, name := range sheetHeader {
		fmt.Fprintf(w, `<c r="%c1" t="s"><v>%d</v></c>`, 'A'+i, index(name))
	}
	fmt.Fprint(w, `</row>`)
	for id := int64(1); id <= int64(rows); id++ {
		r, active := sheetRowAt(id), 0
		if r.Active {
			active = 1
		}
		fmt.Fprintf(w, `<row r="%[1]d" spans="1:8" x14ac:dyDescent="0.25"><c r="A%[1]d"><v>%[2]d</v></c>`+
			`<c r="B%[1]d" t="s"><v>%[3]d</v></c><c r="C%[1]d" t="s"><v>%[4]d</v></c><c r="D%[1]d" t="s"><v>%[5]d</v></c>`+
			`<c r="E%[1]d"><v>%.17[6]g</v></c><c r="F%[1]d" s="%[7]d"><v>%[8]d</v></c>`+
			`<c r="G%[1]d" t="b"><v>%[9]d</v></c><c r="H%[1]d"><v>%[10]d</v></c></row>`,
			id+1, r.ID, index(r.Name), index(r.Email), index(r.Department), r.Salary, dateStyle, daysTo1970+r.Hired.Unix()/86400, active, r.Level)
	}
	return shared
}
