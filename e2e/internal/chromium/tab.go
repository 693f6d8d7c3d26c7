// Package chromium lets a test use pages as a person would, in a real browser.
package chromium

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/testenv"
)

// A Tab is one page of a browser of its own. Its methods end the test on an error.
type Tab struct {
	t    *testing.T
	ctx  context.Context
	base string
}

func findBrowser(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	testenv.Skip(t, "there is no chromium on PATH")
	return ""
}

// NewTab starts a browser for the pages under base. It fails the test if a page throws, or breaks its own security policy.
func NewTab(t *testing.T, base string) *Tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(findBrowser(t)), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // or Chromium will not start
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" {
				t.Errorf("the browser complained: %s", m)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); closeBrowser(); cancel(); <-read })
	return &Tab{t, ctx, base}
}

// Context is the tab, for chromedp's own functions.
func (b *Tab) Context() context.Context { return b.ctx }

// Do takes steps in the page.
func (b *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// Open goes to a page under the base.
func (b *Tab) Open(page string) {
	b.t.Helper()
	b.Do(chromedp.Navigate(b.base + page))
}

// Follow does something that loads a page.
func (b *Tab) Follow(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if response, err := chromedp.RunResponse(b.ctx, step); err != nil || response.Status != 200 {
		b.t.Fatalf("got %+v, %v", response, err)
	}
}

// Click presses a link or a button that loads a page.
func (b *Tab) Click(selector string) {
	b.t.Helper()
	b.Follow(chromedp.Click(chromedp.CSS(selector)))
}

// Eval returns the value of a script.
func Eval[T any](b *Tab, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	if err != nil {
		b.t.Fatalf("%s: %v", script, err)
	}
	return value
}

// Await waits, with no reload, until a script is true.
func (b *Tab) Await(script string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !Eval[bool](b, "!!("+script+")"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\n%s", script, Eval[string](b, "document.body.innerText"))
		}
	}
}

// See waits until the first element that a selector finds has a text in it.
func (b *Tab) See(selector, text string) {
	b.t.Helper()
	b.Await(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, text))
}

// Download clicks a link, and returns the file that the browser saves.
func (b *Tab) Download(selector string) string {
	b.t.Helper()
	dir := b.t.TempDir()
	if _, err := chromedp.Call(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllowAndName, DownloadPath: dir, EventsEnabled: new(true),
	}); err != nil {
		b.t.Fatal(err)
	}
	done, err := chromedp.Run(b.ctx, chromedp.WaitEvent(browser.DownloadProgress,
		func(e browser.EventDownloadProgress) bool { return e.State == browser.DownloadProgressStateCompleted },
		chromedp.Click(chromedp.CSS(selector))))
	if err != nil {
		b.t.Fatal(err)
	}
	return string(must.Get(os.ReadFile(filepath.Join(dir, done.GUID))))
}
