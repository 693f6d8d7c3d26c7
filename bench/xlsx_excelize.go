//go:build !nopeers

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/xuri/excelize/v2"
)

var importWithExcelize, exportWithExcelize workbookWork = readWithExcelize, writeWithExcelize

// readWithExcelize asks for raw values, which is its fastest way and the only exact one.
func readWithExcelize(task workbookTask) (result workbookResult, err error) {
	start := time.Now()
	book, err := excelize.OpenFile(filepath.Join(task.Dir, workbookName))
	if err != nil {
		return result, err
	}
	defer book.Close()
	rows, err := book.Rows(book.GetSheetName(0))
	if err != nil {
		return result, err
	}
	rows.Next() // the header
	for rows.Next() {
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return result, err
		}
		row, err := parseSheetRow(cells)
		if err != nil {
			return result, err
		}
		result.Digest.add(row)
	}
	result.Took = time.Since(start)
	return result, errors.Join(rows.Error(), rows.Close())
}

func parseSheetRow(cells []string) (sheetRow, error) {
	if len(cells) != len(sheetHeader) {
		return sheetRow{}, fmt.Errorf("a row is %q", cells)
	}
	id, idErr := strconv.ParseInt(cells[0], 10, 64)
	salary, salaryErr := strconv.ParseFloat(cells[4], 64)
	days, daysErr := strconv.ParseFloat(cells[5], 64)
	hired, hiredErr := excelize.ExcelDateToTime(days, false)
	active, activeErr := strconv.ParseBool(cells[6])
	level, levelErr := strconv.Atoi(cells[7])
	return sheetRow{id, cells[1], cells[2], cells[3], salary, hired, active, level}, errors.Join(idErr, salaryErr, daysErr, hiredErr, activeErr, levelErr)
}

func writeWithExcelize(task workbookTask) (result workbookResult, err error) {
	const shortDate = 14
	payslips() // made up before the clock starts
	start := time.Now()
	book := excelize.NewFile()
	defer book.Close()
	dateStyle, styleErr := book.NewStyle(&excelize.Style{NumFmt: shortDate})
	sheet, err := book.NewStreamWriter("Sheet1")
	if err := errors.Join(styleErr, err); err != nil {
		return result, err
	}
	var header []any
	for _, name := range sheetHeader {
		header = append(header, name)
	}
	err = sheet.SetRow("A1", header)
	for id := int64(1); id <= int64(task.Rows) && err == nil; id++ {
		r := sheetRowAt(id)
		err = sheet.SetRow("A"+strconv.FormatInt(id+1, 10),
			[]any{r.ID, r.Name, r.Email, r.Department, r.Salary, excelize.Cell{StyleID: dateStyle, Value: r.Hired}, r.Active, r.Level})
	}
	file, createErr := os.Create(filepath.Join(task.Dir, workbookName))
	if err := errors.Join(err, createErr); err != nil {
		return result, err
	}
	err = errors.Join(sheet.Flush(), book.Write(file), file.Sync(), file.Close())
	result.Took = time.Since(start)
	return result, err
}
