package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An employee has the columns of examples/employees.
type employee struct {
	ID         int64
	Name       string
	Email      string
	Department string
	Salary     float64
	HiredOn    time.Time `layout:"2006-01-02"`
	Active     bool
	Note       string
}

func (e *employee) fields() []any {
	return []any{&e.ID, &e.Name, &e.Email, &e.Department, &e.Salary, &e.HiredOn, &e.Active, &e.Note}
}

func (e *employee) cells() []string {
	active := "0" // which every database reads as a boolean
	if e.Active {
		active = "1"
	}
	return []string{
		strconv.FormatInt(e.ID, 10), e.Name, e.Email, e.Department, strconv.FormatFloat(e.Salary, 'f', 2, 64), e.HiredOn.Format(time.DateOnly), active, e.Note,
	}
}

var (
	employeeColumns = []string{"id", "name", "email", "department", "salary", "hired_on", "active", "note"}
	employeeNotes   = []string{"", "part-time, mornings", "on leave", `said "call first"`, "remote", "", "mentor of Zoë and 山田"}
)

// An employeeFile is a CSV file of the employees from 1 to Rows.
type employeeFile struct {
	Dir         string
	Rows        int
	Extra       int // further columns, of integers and texts in turn
	NoteSize    int // if not 0, the bytes in each note
	RefuseEvery int // if not 0, one row in so many breaks the table's check
}

const employeeFileName = "employees.csv"

func (f employeeFile) path() string { return filepath.Join(f.Dir, employeeFileName) }

func (f employeeFile) refuses(id int64) bool {
	return f.RefuseEvery > 0 && id%int64(f.RefuseEvery) == 0
}

func (f employeeFile) refused() int {
	if f.RefuseEvery == 0 {
		return 0
	}
	return f.Rows / f.RefuseEvery
}

func (f employeeFile) header() []string {
	names := slices.Clone(employeeColumns)
	for i := range f.Extra {
		names = append(names, fmt.Sprint("extra_", i))
	}
	return names
}

func (f employeeFile) row(id int64) []string {
	s := sheetRowAt(id)
	email := strconv.FormatInt(id, 36) + "." + payslipAt(id).Email // no two are the same
	e := employee{id, s.Name, email, s.Department, s.Salary, s.Hired, s.Active, employeeNotes[id%int64(len(employeeNotes))]}
	if f.refuses(id) {
		e.Salary = -e.Salary
	}
	if f.NoteSize > 0 {
		var note strings.Builder
		for next := id * 7919; note.Len() < f.NoteSize; next++ {
			note.WriteString(payslipAt(next).Name + ", ")
		}
		e.Note = note.String()[:f.NoteSize-1] + "."
	}
	cells := e.cells()
	for i := 0; i < f.Extra; i += 2 {
		other := payslipAt(id + int64(i))
		cells = append(cells, strconv.Itoa(other.Salary), other.Name)
	}
	return cells[:len(employeeColumns)+f.Extra]
}

func (f *employeeFile) write(t *trial) (err error) {
	f.Dir, err = t.tempDir()
	if err != nil {
		return err
	}
	file, err := os.Create(f.path())
	if err != nil {
		return err
	}
	w := csv.NewWriter(file)
	_ = w.Write(f.header()) // Error reports it
	for id := range int64(f.Rows) {
		_ = w.Write(f.row(id + 1))
	}
	w.Flush()
	return errors.Join(w.Error(), file.Sync(), file.Close())
}

// A rollCall checks that the rows that arrived, in any order, are those of a file that break no rule.
type rollCall struct {
	file  employeeFile
	seen  []bool
	count int
}

func (f employeeFile) rollCall() *rollCall {
	return &rollCall{file: f, seen: make([]bool, f.Rows+1)}
}

func (r *rollCall) add(e employee, extra []string) error {
	if e.ID < 1 || e.ID > int64(r.file.Rows) || r.seen[e.ID] || r.file.refuses(e.ID) {
		return fmt.Errorf("employee %d is one too many", e.ID)
	}
	got, want := append(e.cells(), extra...), r.file.row(e.ID)
	if !slices.Equal(got, want) {
		return fmt.Errorf("got the row %.50q, want %.50q", got, want)
	}
	r.seen[e.ID] = true
	r.count++
	return nil
}

func (r *rollCall) end() error {
	if want := r.file.Rows - r.file.refused(); r.count != want {
		return fmt.Errorf("%d rows arrived, want %d", r.count, want)
	}
	return nil
}
