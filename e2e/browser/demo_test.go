package browser_test

import (
	_ "embed"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/baton/baton/e2e/internal/chromium"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/testenv"
)

// startDemo builds the command line and runs baton demo.
func startDemo(t *testing.T) (url string, stop func()) {
	program := filepath.Join(t.TempDir(), "baton")
	if out, err := exec.Command("go", "build", "-C", "../..", "-o", program, "./cmd/baton").CombinedOutput(); err != nil {
		t.Fatalf("building the command line: %v\n%s", err, out)
	}
	address := "127.0.0.1:" + must.Get(testenv.FreePort())
	cmd := exec.Command(program, "demo", "--listen", address)
	demo := must.Get(testenv.Start(cmd, "The dashboard is at"))
	stop = func() {
		demo.Stop(syscall.SIGTERM)
		if !cmd.ProcessState.Success() {
			t.Errorf("the demo ended with %v:\n%s", cmd.ProcessState, demo.Output())
		}
	}
	t.Cleanup(stop)
	return "http://" + address + "/", stop
}

//go:embed testdata/crawl.js
var crawler string

// A visit is what the crawler found at one address.
type visit struct {
	Address, From, Heading string
	Status                 int
}

// followLinks returns the addresses that it went to, once the demo has jobs of every sort to link to.
func followLinks(t *testing.T, b *chromium.Tab) (visits []visit) {
	b.Open("incidents")
	b.See("main", "employees.import")
	b.Open("jobs?kind=payroll.run")
	b.See("main", "rejected")
	b.Open("jobs?q=nothing") // a page that does not update itself
	chromium.Eval[bool](b, crawler)
	for chromium.Eval[bool](b, "crawling") {
		b.Await("visits.length > 0 || !crawling")
		visits = append(visits, chromium.Eval[[]visit](b, "visits.splice(0)")...)
	}
	visits = append(visits, chromium.Eval[[]visit](b, "visits")...)
	t.Logf("followed %d links", len(visits))
	return visits
}

func TestTheDemoHasNoDeadLinkFitsAPhoneAndSaysWhenItIsStale(t *testing.T) {
	t.Parallel()
	url, stop := startDemo(t)
	b := chromium.NewTab(t, url)
	examples := map[string]string{} // an address for each page and heading
	for _, v := range followLinks(t, b) {
		if v.Status != 200 {
			t.Errorf("%s links to %s, which answers %d: %s", v.From, v.Address, v.Status, v.Heading)
		}
		switch page, _, _ := strings.Cut(v.Address, "?"); page {
		case "report.csv":
		case "job":
			examples[strings.Split(v.Heading, " ")[0]] = v.Address
		default:
			examples[page] = v.Address
		}
	}
	for _, page := range []string{"overview", "queue", "tenant", "incident", "scaling", "start", "payroll.run", "payroll.payslips", "employees.import"} {
		if examples[page] == "" {
			t.Errorf("no link led to %s", page)
		}
	}

	b.Do(chromedp.EmulateViewport(360, 740))
	examples["long"] = "jobs?tenant=" + strings.Repeat("x", 200)
	for _, address := range examples {
		b.Open(address)
		if chromium.Eval[bool](b, `[document.documentElement, ...document.querySelectorAll(".card, .scroll")].some((e) => e.scrollWidth > e.clientWidth)`) {
			t.Errorf("%s is wider than a phone", address)
		}
	}

	b.Open("workers") // it has no search of its own, so "/" leads to another page
	const background = "getComputedStyle(document.body).backgroundColor"
	first := chromium.Eval[string](b, background)
	b.Do(chromedp.Click(chromedp.CSS("#theme")))
	b.Follow(chromedp.KeyEvent("/"))
	b.Await(`document.activeElement.id == "search"`)
	if chromium.Eval[string](b, background) == first {
		t.Error("the next page forgot the theme")
	}

	stop()
	b.Await(`!document.querySelector("#stale").hidden`)
}
