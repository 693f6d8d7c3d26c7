// Package browser_test uses the dashboard as a person would, in Chromium.
package browser_test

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

// A tab is one page of a browser of its own. Its methods end the test on an error.
type tab struct {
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

// newTab also fails the test if a page throws, or breaks its own security policy.
func newTab(t *testing.T, base string) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(findBrowser(t)), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // or Chromium will not start
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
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
	return &tab{t, ctx, base}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *tab) open(page string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.base + page))
}

// follow does something that loads a page.
func (b *tab) follow(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if response, err := chromedp.RunResponse(b.ctx, step); err != nil || response.Status != 200 {
		b.t.Fatalf("got %+v, %v", response, err)
	}
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.follow(chromedp.Click(chromedp.CSS(selector)))
}

func eval[T any](b *tab, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	if err != nil {
		b.t.Fatalf("%s: %v", script, err)
	}
	return value
}

// await waits, with no reload, until a script is true.
func (b *tab) await(script string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !eval[bool](b, "!!("+script+")"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\n%s", script, eval[string](b, "document.body.innerText"))
		}
	}
}

func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, text))
}

// download clicks a link, and returns the file that the browser saves.
func (b *tab) download(selector string) string {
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
