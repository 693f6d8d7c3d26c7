package table

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"
)

// FuzzCell checks numbers and dates against the standard library, wherever
// both accept a cell.
func FuzzCell(f *testing.F) {
	for _, seed := range []string{"-52000.50", "1,234.5", "1.2e3", "2024-02-29", "4 Mar 2024 1:02 pm", "2024-03-04 09:05:00"} {
		f.Add(seed)
	}
	options := Options{DecimalMark: '.', EarliestYear: 1950, Location: time.UTC}
	if err := options.Prepare(); err != nil {
		f.Fatal(err)
	}
	decode := func(target any, k kind, cell string) bool {
		c := columnDecoder{Spelling: Spelling{}.with(&options), target: reflect.ValueOf(target).Elem()}
		c.field = &field{kind: k, number: k != kindTime}
		_, problem := c.decode(&Row{Cells: []string{cell}}, &options)
		return problem == nil
	}
	f.Fuzz(func(t *testing.T, cell string) {
		var float float64
		if want, err := strconv.ParseFloat(cell, 64); decode(&float, kindFloat, cell) && err == nil {
			equal(t, math.Float64bits(float), math.Float64bits(want))
		}
		var whole int64
		if decode(&whole, kindInt, cell) {
			equal(t, float64(whole), float)
		}
		var date time.Time
		ok := decode(&date, kindTime, cell)
		for _, layout := range []string{time.DateOnly, time.DateTime, "2 Jan 2006"} {
			if want, err := time.Parse(layout, cell); ok && err == nil {
				equal(t, date, want)
			}
		}
	})
}

// FuzzHeader checks that each of any first rows is a title, the header or below it.
func FuzzHeader(f *testing.F) {
	f.Add("Staff, March\n\nby:,Ann\nid,name,\n1,Bo,\n2,Cy", false)
	f.Add("import_row,import_errors\n2,bad,1", true)
	schema, err := StructSchema(reflect.TypeFor[struct{ ID, Name string }](), nil)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string, noHeader bool) {
		var sample Sample
		o := Options{NoHeader: noHeader}
		for i, line := range strings.Split(text, "\n") {
			if !sample.Add(NewSampleRow(Mark{Row: int64(i + 1)}, strings.Split(line, ",")), o) {
				break
			}
		}
		if len(sample.Rows) == 0 {
			return
		}
		for _, schema := range []*Schema{nil, schema} {
			header, _ := FindHeader(sample.Rows, schema, o)
			head, err := sample.Head(&Layout{Report: IsReportHeader(sample.Rows[0].Cells)}, header, o)
			if err == nil {
				equal(t, len(head.Titles), header)
				equal(t, len(schema.Match(head.Layout).Names), head.Layout.Columns)
			}
		}
	})
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
