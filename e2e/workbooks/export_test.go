package workbooks

import (
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/internal/testkit/testenv"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/signals"
	"github.com/baton/baton/worker"
)

const (
	orderCount = 3000
	fileName   = "orders.xlsx"
)

type order struct {
	ID      int64
	Note    string `csv:",verbatim"`
	Account int64
	Rate    float64
	Total   string    `csv:",number"`
	Due     time.Time `layout:"2006-01-02"`
	Placed  time.Time
	Took    time.Duration
	Gift    *string
	Paid    bool
}

var notes = []string{"=1+1", "007", " padded ", "two\nlines", `<a> & "b"`, "山田 😀", "_x0041_", "+49 30 1234", "'tis", "2024-12-31", "TRUE"}

func orderAt(n int64) order {
	o := order{
		ID: n, Note: notes[n%int64(len(notes))], Account: 1<<53 + n, Rate: float64(n) / 8, Total: fmt.Sprintf("-%d.25", n),
		Due:    time.Date(1900, 3, int(n*17), 0, 0, 0, 0, time.UTC),
		Placed: time.Unix(1_700_006_401+n*7, 0).UTC(), Took: time.Duration(n) * time.Minute, Paid: n%2 == 0,
	}
	if n%3 == 0 {
		o.Gift = new("wrapped")
	}
	return o
}

// shown is the workbook as a spreadsheet displays it.
func shown() [][]string {
	rows := [][]string{{"ID", "Note", "Account", "Rate", "Total", "Due", "Placed", "Took", "Gift", "Paid"}}
	for n := range int64(orderCount) {
		o, gift := orderAt(n+1), ""
		if o.Gift != nil {
			gift = *o.Gift
		}
		minutes := int(o.Took.Minutes())
		rows = append(rows, []string{
			fmt.Sprint(o.ID), o.Note, fmt.Sprint(o.Account), fmt.Sprint(o.Rate), o.Total, o.Due.Format(time.DateOnly), o.Placed.Format(time.DateTime),
			fmt.Sprintf("%d:%02d:00", minutes/60, minutes%60), gift, strings.ToUpper(strconv.FormatBool(o.Paid)),
		})
	}
	return rows
}

var exportOrders = worker.Define[struct{}]("orders.export")

// work runs a worker that slows down at one order, so that it can be stopped in the middle of the export.
func work(url, dir, slowAt string) error {
	ctx := signals.Watch(context.Background())
	client, err := worker.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer client.Close()
	slow, err := strconv.ParseInt(slowAt, 10, 64)
	if err != nil {
		return err
	}
	w := worker.New(client, worker.Config{Lease: 2 * time.Second})
	exportOrders.Handle(w, func(unitCtx context.Context, job *worker.Job[struct{}]) error {
		to := iteration.Destination{Bucket: checkpoint.Dir(dir), Name: fileName, SpillEvery: 20 * time.Millisecond}
		_, err := iteration.Export(unitCtx, job, "orders", iteration.Range(1, orderCount), to,
			func(_ context.Context, n int64, out *iteration.Output[order]) error {
				if n >= slow {
					time.Sleep(100 * time.Millisecond)
				}
				return out.Write(orderAt(n))
			}, iteration.Parallel(3))
		return err
	})
	fmt.Println("working")
	return w.Run(ctx)
}

// exportThroughStops returns a workbook that six processes wrote, of which three were killed.
func exportThroughStops(t *testing.T) string {
	server, dir := redistest.Real(t), t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	client, err := worker.NewClient(server.Client(t))
	must.OK(t, err)
	id, err := exportOrders.Enqueue(ctx, client, struct{}{})
	must.OK(t, err)
	start := func(slowAt int) *testenv.Process {
		cmd := exec.Command(os.Args[0], server.URL(), dir, strconv.Itoa(slowAt))
		cmd.Env = append(os.Environ(), workerVariable+"=1")
		process, err := testenv.Start(cmd, "working")
		must.OK(t, err)
		t.Cleanup(process.Kill)
		return process
	}

	for i, signal := range []os.Signal{os.Kill, syscall.SIGTERM, os.Kill, os.Kill, syscall.SIGTERM} {
		slowAt := 500 * (i + 1)
		process := start(slowAt)
		for done := int64(0); done < int64(slowAt); time.Sleep(10 * time.Millisecond) {
			report, err := progress.Read(ctx, client, id)
			if err != nil || report.State.Ended() {
				t.Fatalf("the job is %s, %v:\n%s", report.State, err, process.Output())
			}
			done = report.Done
		}
		process.Stop(signal)
	}
	start(orderCount + 1)
	status, err := client.Wait(ctx, id)
	if err != nil || status.State != worker.Completed {
		t.Fatalf("the job is %s: %s, %v", status.State, status.Error, err)
	}
	return filepath.Join(dir, fileName)
}

func wantShown(t *testing.T, got [][]string) {
	t.Helper()
	want := shown()
	if len(got) != len(want) {
		t.Fatalf("there are %d rows, want %d", len(got), len(want))
	}
	for i := range want {
		if !slices.Equal(got[i], want[i]) {
			t.Fatalf("row %d is\n%q, want\n%q", i+1, got[i], want[i])
		}
	}
}

func TestAnExportThatWasKilledAndResumedOpensElsewhere(t *testing.T) {
	file := exportThroughStops(t)

	t.Run("excelize", func(t *testing.T) { checkWithExcelize(t, file) })

	t.Run("LibreOffice", func(t *testing.T) {
		const asShownInUTF8 = "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033,false,true,true"
		saved, err := os.Open(convert(t, file, asShownInUTF8))
		must.OK(t, err)
		defer saved.Close()
		rows, err := csv.NewReader(saved).ReadAll()
		must.OK(t, err)
		wantShown(t, rows)
	})

	t.Run("saved again by LibreOffice", func(t *testing.T) {
		saved := convert(t, file, "xlsx")
		checkCells(t, openWithExcelize(t, saved))
		orders, problems := importFile[order](t, saved)
		if len(orders) != orderCount || len(problems) > 0 {
			t.Fatalf("imported %d orders, with the errors %v", len(orders), problems)
		}
		for i, got := range orders {
			if want := orderAt(int64(i + 1)); !reflect.DeepEqual(got, want) {
				t.Fatalf("imported %+v, want %+v", got, want)
			}
		}
	})
}

func openWithExcelize(t *testing.T, file string) *excelize.File {
	book, err := excelize.OpenFile(file)
	must.OK(t, err)
	t.Cleanup(func() { book.Close() })
	return book
}

func checkWithExcelize(t *testing.T, file string) {
	book := openWithExcelize(t, file)
	rows, err := book.GetRows("Sheet1")
	must.OK(t, err)
	wantShown(t, rows)
	checkCells(t, book)
	// LibreOffice drops any file's frozen panes when it has no window.
	if panes, err := book.GetPanes("Sheet1"); err != nil || !panes.Freeze || panes.YSplit != 1 {
		t.Errorf("the panes are %+v, %v", panes, err)
	}
}

// checkCells checks that the header is bold, and that the first order's cells are typed.
func checkCells(t *testing.T, book *excelize.File) {
	t.Helper()
	index, err := book.GetCellStyle("Sheet1", "J1")
	must.OK(t, err)
	style, err := book.GetStyle(index)
	must.OK(t, err)
	if style.Font == nil || !style.Font.Bold {
		t.Errorf("the header has the font %+v", style.Font)
	}
	for cell, want := range map[string]string{"B2": "007", "C2": "9007199254740993", "E2": "-1.25", "F2": "77", "J2": "0"} {
		if got, err := book.GetCellValue("Sheet1", cell, excelize.Options{RawCellValue: true}); got != want {
			t.Errorf("%s stores %q, %v; want %q", cell, got, err, want)
		}
	}
}
