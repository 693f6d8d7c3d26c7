//go:build unix

// Package portal_test uses examples/portal as a customer would: in Chromium, against real processes and servers.
package portal_test

import (
	"bytes"
	"database/sql"
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/xuri/excelize/v2"

	"github.com/baton/baton/e2e/internal/chromium"
	"github.com/baton/baton/internal/testkit/dbtest"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/internal/testkit/testenv"
)

var program string

func TestMain(m *testing.M) {
	dir := must.Get(os.MkdirTemp("", "portal"))
	defer os.RemoveAll(dir)
	program = filepath.Join(dir, "portal")
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", program, "./examples/portal").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, out))
	}
	m.Run()
}

func start(t *testing.T, ready string, flags ...string) *testenv.Process {
	t.Helper()
	process, err := testenv.Start(exec.Command(program, flags...), ready)
	must.OK(t, err)
	t.Cleanup(func() { process.Stop(syscall.SIGTERM) })
	return process
}

// A customer is a browser at the portal.
type customer struct {
	*chromium.Tab
	t *testing.T
}

// visit starts the portal's pages, and signs in to them.
func visit(t *testing.T, flags ...string) customer {
	process := start(t, "Ctrl-C", append(flags, "-addr", "127.0.0.1:0")...)
	c := customer{chromium.NewTab(t, regexp.MustCompile(`http://[\d.:]+`).FindString(process.Output())), t}
	c.signIn("Acme")
	return c
}

func (c customer) signIn(name string) {
	c.t.Helper()
	c.Open("/sign-in")
	c.press(name)
}

// press clicks the button whose address ends in a word.
func (c customer) press(word string) {
	c.t.Helper()
	c.Click(fmt.Sprintf(`[formaction$="/%s"]`, word))
}

func (c customer) upload(name string, content []byte) {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), name)
	must.OK(c.t, os.WriteFile(path, content, 0o600))
	c.Open("/")
	c.Follow(chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{path}))
}

// choose picks an option of a list, and waits for the preview to follow.
func (c customer) choose(list, value string) {
	c.t.Helper()
	c.Await(fmt.Sprintf(`window.before = document.getElementById("preview"), window.list = document.querySelector(%q),
		list.value = %q, list.dispatchEvent(new Event("change", {bubbles: true}))`, list, value))
	c.Await(`!before.isConnected`)
}

func (c customer) check() {
	c.t.Helper()
	c.Click("#verdict .primary")
	c.See("h1", "Needs review")
}

// wantMarked compares the cells that show an error, each as its row, its column and its text.
func (c customer) wantMarked(want ...string) {
	c.t.Helper()
	got := chromium.Eval[[]string](c.Tab, `[...document.querySelectorAll("td.bad")].map((cell) =>
		[cell.parentNode.cells[0].innerText, cell.cellIndex, cell.firstChild.innerText].join(" "))`)
	wantSame(c.t, "the marked cells", got, want)
}

func wantSame(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s: number %d is %q, want %q", what, i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s: there are %d, want %d", what, len(got), len(want))
	}
}

// sheetRows returns the rows of a workbook below its header, as another library reads them.
func sheetRows(t *testing.T, content string) (rows []string) {
	t.Helper()
	book, err := excelize.OpenReader(strings.NewReader(content))
	must.OK(t, err)
	defer book.Close()
	for _, cells := range must.Get(book.GetRows(book.GetSheetName(0)))[1:] {
		rows = append(rows, strings.Join(cells, "|"))
	}
	return rows
}

func (c customer) export() []string {
	c.t.Helper()
	c.Open("/")
	c.Click(`[action="/exports"] button`)
	c.See("h1", "Completed")
	return sheetRows(c.t, c.Download(`[href$="/file"]`))
}

const markup = `=1+1<img src=x onerror="throw 1">`

// staffFile returns a German file, the rows that it should give, and the numbers of those that should fail.
func staffFile(rows int) (content []byte, good, bad []string) {
	var file bytes.Buffer
	out := csv.NewWriter(&file)
	out.Comma = ';'
	_ = out.Write([]string{"Personalnummer", "Name", "Mitarbeiter", "E-Mail", "Eintritt", "Salary"})
	for n := 1; n <= rows; n++ {
		number, name, email := fmt.Sprintf("%06d", n), fmt.Sprint("Zoë ", n), fmt.Sprintf("z%d@example.com", n)
		hired := time.Date(2020, time.Month(1+n%12), 12-n%11, 0, 0, 0, 0, time.UTC) // no day tells the order
		if n == 1 {
			name = markup
		}
		cells := []string{number, "not the name", name, email, hired.Format("02.01.2006"), fmt.Sprintf("%d,25", n)}
		switch n % 50_000 {
		case 3:
			cells[5] = "viel"
		case 500:
			cells[3] = "nobody"
		case 9000:
			cells[0] = "000002"
		default:
			good = append(good, fmt.Sprintf("%s|%s|%s||%s|%d.25", number, name, email, hired.Format(time.DateOnly), n))
			_ = out.Write(cells)
			continue
		}
		bad = append(bad, fmt.Sprint(n+1))
		_ = out.Write(cells)
	}
	out.Flush()
	return file.Bytes(), good, bad
}

// holdAt stops an import at an employee, by a transaction that has inserted the same key, until release is called.
func holdAt(t *testing.T, pool *sql.DB, number int) (release func()) {
	tx := must.Get(pool.BeginTx(t.Context(), nil))
	must.Get(tx.Exec(`INSERT INTO employees VALUES ('Acme', $1, '', '', '', '2020-01-01')`, fmt.Sprintf("%06d", number)))
	return func() { must.OK(t, tx.Rollback()) }
}

func stored(t *testing.T, pool *sql.DB) (rows []string) {
	var all sql.NullString
	must.OK(t, pool.QueryRow(`SELECT string_agg(concat_ws('|', number, name, email, department, hired_on, salary), E'\n' ORDER BY number)
		FROM employees WHERE company = 'Acme'`).Scan(&all))
	return strings.FieldsFunc(all.String, func(c rune) bool { return c == '\n' })
}

func TestAnImportIsExactThoughItsWorkerIsStoppedAndKilled(t *testing.T) {
	postgres, err := dbtest.StartPostgres("-c", "fsync=off")
	testenv.Check(t, err)
	t.Cleanup(postgres.Close)
	pool := must.Get(sql.Open("pgx", postgres.DSN))
	t.Cleanup(func() { pool.Close() })
	shared := []string{"-redis", redistest.Real(t).URL(), "-db", postgres.DSN, "-store", t.TempDir(), "-only"}
	startWorker := func() *testenv.Process { return start(t, "Ctrl-C", slices.Concat(shared, []string{"worker"})...) }
	c, worker := visit(t, slices.Concat(shared, []string{"web"})...), startWorker()

	content, good, bad := staffFile(105_000)
	c.upload("<b>Belegschaft.csv", content)
	c.See("h1", "<b>Belegschaft.csv")
	c.See("#verdict", "Choose a column for: Number, Hired on")
	c.choose("#column-0", "Number")
	c.choose("#column-4", "Hired on")
	c.choose("#column-2", "Name")
	c.See("#verdict", "Choose only one column for: Name")
	c.choose("#column-1", "")
	c.See("td.bad", "can be read in two ways")
	c.choose("[name=locale]", "de")
	c.See("tbody", markup)
	c.wantMarked("4 6 viel")

	c.check()
	c.wantMarked("4 6 viel", "501 4 nobody", "9001 1 000002", "50004 6 viel", "50501 4 nobody", "59001 1 000002", "100004 6 viel", "100501 4 nobody")
	wantSame(t, "the rows before it is confirmed", stored(t, pool), nil)

	// A batch has at most 50,000 rows, so some are committed before each of these.
	releaseFirst, releaseSecond := holdAt(t, pool, 51_000), holdAt(t, pool, 104_000)
	const imported = `Number(document.querySelector(".tiles dd").innerText.replace(",", ""))`
	c.press("confirm")
	c.See(".tiles", "Rows imported")
	c.Await(imported + " > 0")
	worker.Stop(syscall.SIGTERM)
	c.See(".meter", "Waiting for a worker")
	shown := chromium.Eval[int](c.Tab, imported)
	wantSame(t, "the rows at the stop", stored(t, pool), good[:shown])

	worker = startWorker()
	c.press("pause")
	c.See("h1", "Paused")
	releaseFirst()
	c.press("resume")
	c.Await(imported + " > 51000")
	worker.Kill()
	releaseSecond()
	startWorker()

	c.See("h1", "Completed")
	c.See(".tiles", "Added\n104,992\nUpdated\n0\nWith errors\n8") // a row that came twice would count as updated
	wantSame(t, "the table", stored(t, pool), good)

	failed := csv.NewReader(strings.NewReader(c.Download(`[href$="/file"]`)))
	failed.Comma = ';'
	var numbers []string
	for _, cells := range must.Get(failed.ReadAll())[1:] {
		numbers = append(numbers, cells[0])
	}
	wantSame(t, "the failed rows", numbers, bad)
	wantSame(t, "the export", c.export(), good)

	c.signIn("Globex")
	c.See("#jobs", "There are none yet")
	wantSame(t, "another company's export", c.export(), nil)
	c.signIn("operator")
	c.Open("/dashboard/jobs?state=completed")
	c.See("main", "employees.import")
}

func TestWithNoFlagsAWorkbookIsCancelledThenImportedAndCorrected(t *testing.T) {
	book := excelize.NewFile()
	must.OK(t, book.SetCellStr("Sheet1", "A1", "See the next sheet"))
	must.Get(book.NewSheet("Staff"))
	hired := time.Date(2024, 3, 4, 0, 0, 0, 0, time.UTC)
	for i, row := range [][]any{{"Number", "Name", "Email", "Hired on"}, {"007", "Ann", "a@example.com", hired}, {8, markup, "b", hired}} {
		must.OK(t, book.SetSheetRow("Staff", fmt.Sprint("A", i+1), &row))
	}
	c := visit(t)
	c.upload("staff.xlsx", must.Get(book.WriteToBuffer()).Bytes())
	c.choose("[name=sheet]", "Staff")
	c.check()
	c.press("remap")
	c.check()
	c.press("cancel")
	c.See("#actions", "Nothing was changed")
	wantSame(t, "the export after a cancel", c.export(), nil)

	c.upload("staff.xlsx", must.Get(book.WriteToBuffer()).Bytes())
	c.choose("[name=sheet]", "Staff")
	c.check()
	c.wantMarked("3 3 b")
	c.press("confirm")
	c.See("h1", "Completed")

	failed := must.Get(excelize.OpenReader(strings.NewReader(c.Download(`[href$="/file"]`))))
	must.OK(t, failed.SetCellStr(failed.GetSheetName(0), "E2", "b@example.com"))
	c.upload("failed-rows.xlsx", must.Get(failed.WriteToBuffer()).Bytes())
	c.check()
	c.press("confirm")
	c.See("h1", "Completed")
	wantSame(t, "the export", c.export(), []string{"007|Ann|a@example.com||2024-03-04", "8|" + markup + "|b@example.com||2024-03-04"})
}
