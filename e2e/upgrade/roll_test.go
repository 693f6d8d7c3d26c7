//go:build unix

package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/worker"
)

var longKinds = []string{"import", "load", "export", "slice", "unprocessed", "root"}

// A leg is one worker's turn with the long jobs.
type leg struct {
	*process
	killed bool
}

const unitsPerLeg = 20

func TestJobsAreExactThroughADeployAndItsRollback(t *testing.T) {
	t.Run("old first", func(t *testing.T) { eachFleet(t, func(f *fleet) { f.roll(f.old, f.new) }) })
	t.Run("new first", func(t *testing.T) { eachFleet(t, func(f *fleet) { f.roll(f.new, f.old) }) })
}

// roll passes the long jobs between two builds, four times by SIGTERM and then once each way by kill -9.
// A worker of each build runs beside them throughout.
func (f *fleet) roll(first, second build) {
	f.prepare()
	jobs := f.enqueue(first, longKinds...)
	f.start(f.old, "-queues", oldQueue)
	f.start(f.new, "-queues", newQueue)

	var legs []leg
	for i, killed := range []bool{false, false, false, false, true, true, false} {
		holdAt := int64(i+1) * unitsPerLeg
		flags := []string{fmt.Sprint("-hold=", holdAt%units)} // the last leg holds nowhere
		if killed {
			flags = append(flags, shortLease)
		}
		next := leg{f.start([]build{first, second}[i%2], flags...), killed}
		if i > 0 {
			legs[i-1].end()
		}
		legs = append(legs, next)
		for _, kind := range longKinds {
			f.await(fmt.Sprintf("%s has run %s up to unit %d", next.build.name, kind, holdAt), func() bool {
				return slices.ContainsFunc(next.ran(kind), func(e entry) bool { return e.N == holdAt })
			})
		}
	}
	for kind, job := range jobs {
		f.await(kind+" has ended", func() bool { return f.status(job.ID).State.Ended() })
	}
	f.await("the finalisers have run", func() bool { return len(f.ran("root.ended")) > 0 && len(f.ran("branch.ended")) >= units })
	for _, p := range f.workers {
		p.terminate()
	}

	for _, kind := range longKinds {
		f.checkUnits(kind, legs)
		f.checkSummary(kind, jobs[kind].ID)
	}
	f.checkOnce("leaf", units*leavesEach, "")
	f.checkOnce("branch.ended", units, fmt.Sprintf("completed [%d,%[1]d,0,0]", leavesEach))
	f.checkOnce("root.ended", 1, fmt.Sprintf("completed [%d,%[1]d,0,0]", units))
	f.checkTable()
	f.checkExport()
}

func (l leg) end() {
	if l.killed {
		l.Kill()
	} else {
		l.terminate()
	}
}

// unreadable says which rows of the upload have a cell that does not fit its field.
func unreadable(kind string, n int64) bool {
	return (kind == "import" || kind == "load") && n%10 == 3
}

// prepare writes the upload and makes the table. Only the first leg's rows show that days come first,
// so every later leg depends on what the cursor keeps.
func (f *fleet) prepare() {
	text := "ID;Name;Hired on;Salary\n"
	for _, n := range numbers() {
		e := uploaded(n)
		salary := fmt.Sprintf("1.%03d,50", n)
		if unreadable("import", n) {
			salary = "much"
		}
		text += fmt.Sprintf("%d;%s;%s;%s\n", n, e.Name, e.HiredOn.Format("02/01/2006"), salary)
	}
	must.OK(f.T, os.WriteFile(filepath.Join(f.dir, uploadName), []byte(text), 0o600))

	db, err := openDatabase(f.dir)
	must.OK(f.T, err)
	defer db.Close()
	_, err = db.Exec("CREATE TABLE staff (line TEXT)")
	must.OK(f.T, err)
}

// uploaded has days past the twelfth in the first leg only.
func uploaded(n int64) employee {
	e := employeeNumber(n)
	if n < unitsPerLeg {
		e.HiredOn = e.HiredOn.AddDate(0, 0, 15)
	}
	return e
}

// checkUnits checks that each leg began where the one before it stopped, or after a kill within that leg,
// and that a unit has one key whoever runs it.
func (f *fleet) checkUnits(kind string, legs []leg) {
	keys, named := map[int64]string{}, map[string]int64{}
	earliest := int64(1)
	for i, l := range legs {
		ran := l.ran(kind)
		first, last := ran[0].N, int64(i+1)*unitsPerLeg
		latest := last - unitsPerLeg + 1
		if i > 0 && legs[i-1].killed {
			latest-- // the unit that was in flight
		} else {
			earliest = latest
		}
		if first < earliest || first > latest {
			f.Errorf("%s: leg %d, by %s, began at unit %d, want %d to %d", kind, i+1, l.build.name, first, earliest, latest)
		}
		var got, want []int64
		for n := first; n <= last; n++ {
			if !unreadable(kind, n) {
				want = append(want, n)
			}
		}
		for _, e := range ran {
			got = append(got, e.N)
			if key, seen := keys[e.N]; seen && key != e.Key {
				f.Errorf("%s: unit %d had the key %q, and under %s has %q", kind, e.N, key, l.build.name, e.Key)
			}
			if n, seen := named[e.Key]; seen && n != e.N {
				f.Errorf("%s: units %d and %d share the key %q", kind, n, e.N, e.Key)
			}
			keys[e.N], named[e.Key] = e.Key, e.N
			if e.Value != "" && e.Value != uploaded(e.N).String() {
				f.Errorf("%s: %s read %s, want %s", kind, l.build.name, e.Value, uploaded(e.N))
			}
		}
		if !slices.Equal(got, want) {
			f.Errorf("%s: leg %d, by %s, ran %v, want %v", kind, i+1, l.build.name, got, want)
		}
	}
}

func (f *fleet) checkSummary(kind, id string) {
	want := summary{State: worker.Completed}
	var sum int64
	for _, n := range numbers() {
		row := n
		if kind == "import" || kind == "load" {
			row++ // the header
		}
		switch {
		case unreadable(kind, n):
			want.RowErrors = append(want.RowErrors, fmt.Sprintf("%d:Salary:invalid_number", row))
		case rejected(n) && kind != "unprocessed" && kind != "root":
			want.RowErrors = append(want.RowErrors, fmt.Sprintf("%d::left", row))
		default:
			want.Done++
			sum += n
		}
	}
	want.Failed = int64(len(want.RowErrors))
	want.Result = map[string]string{"slice": fmt.Sprint(sum), "root": fmt.Sprintf("[%d,%[1]d,0,0]", units)}[kind]
	for _, b := range []build{f.old, f.new} {
		got := ask[summary](f, b, "read", id)
		if !reflect.DeepEqual(got, want) {
			f.Errorf("%s, as %s reads it:\n got %+v\nwant %+v", kind, b.name, got, want)
		}
	}
}

// checkOnce checks that the short jobs numbered from 1 to count each ran once, and were given value.
func (f *fleet) checkOnce(kind string, count int64, value string) {
	runs := map[int64]int{}
	for _, e := range f.ran(kind) {
		runs[e.N]++
		if e.Value != value {
			f.Errorf("%s %d was given %q, want %q", kind, e.N, e.Value, value)
		}
	}
	for n := int64(1); n <= count; n++ {
		if runs[n] != 1 {
			f.Errorf("%s %d ran %d times", kind, n, runs[n])
		}
	}
}

func (f *fleet) checkTable() {
	var want []string
	for _, n := range numbers() {
		if !rejected(n) && !unreadable("load", n) {
			want = append(want, uploaded(n).String())
		}
	}
	db, err := openDatabase(f.dir)
	must.OK(f.T, err)
	defer db.Close()
	var got string
	must.OK(f.T, db.QueryRow("SELECT group_concat(line, char(10) ORDER BY rowid) FROM staff").Scan(&got))
	if got != strings.Join(want, "\n") {
		f.Errorf("the table holds:\n%s", got)
	}
}

func (f *fleet) checkExport() {
	want := "ID,Name,hired_on,Salary\n"
	for _, n := range numbers() {
		if !rejected(n) {
			want += employeeNumber(n).String() + "\n"
		}
	}
	file, err := os.Open(filepath.Join(f.dir, exportName))
	must.OK(f.T, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must.OK(f.T, err)
	got, err := io.ReadAll(unzipped)
	must.OK(f.T, err)
	// The checkout quotes a leading ID, which Excel would take for another format.
	if strings.Replace(string(got), `"ID"`, "ID", 1) != want {
		f.Errorf("the export holds:\n%q\nwant\n%q", got, want)
	}
}
