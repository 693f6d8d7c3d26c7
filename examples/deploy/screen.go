package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// ANSI styles.
const (
	plain  = "0"
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
)

// A screen prints a line for each event and, on a terminal, a live progress bar below them.
type screen struct {
	out          io.Writer
	terminal     bool
	total        int64 // 0 until the bar is to be shown
	done, failed int64
}

func newScreen(out io.Writer) *screen {
	s := &screen{out: out}
	if f, ok := out.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		info, err := f.Stat()
		s.terminal = err == nil && info.Mode()&os.ModeCharDevice != 0
	}
	return s
}

func (s *screen) paint(style, text string) string {
	if !s.terminal || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (s *screen) clear() {
	if s.terminal {
		fmt.Fprint(s.out, "\r\x1b[K")
	}
}

func (s *screen) heading(format string, args ...any) {
	s.clear()
	fmt.Fprintf(s.out, "\n%s\n\n", s.paint(bold, fmt.Sprintf(format, args...)))
}

func (s *screen) bar(width int64) string {
	rows, total := s.done+s.failed, max(s.total, 1)
	filled := min(width*rows/total, width)
	return fmt.Sprintf("%s%s %3d%%", strings.Repeat("█", int(filled)), s.paint(faint, strings.Repeat("░", int(width-filled))), 100*rows/total)
}

func (s *screen) progress(done, failed int64) {
	if s.total == 0 {
		return
	}
	s.done, s.failed = done, failed
	if s.terminal {
		fmt.Fprintf(s.out, "\r  %s  %s, %d malformed\x1b[K", s.bar(40), count(done+failed, "row"), failed)
	}
}

func (s *screen) event(style, label, format string, args ...any) {
	s.clear()
	fmt.Fprintf(s.out, "  %s  %s  %s\n", s.bar(10), s.paint(style, fmt.Sprintf("%-7s", label)), fmt.Sprintf(format, args...))
}

func (s *screen) verdict(same bool, file, content string) {
	mark, words := s.paint(green, "✓"), "the same as"
	if !same {
		mark, words = s.paint(red, "✗"), "NOT the same as"
	}
	fmt.Fprintf(s.out, "  %s %s: %s, %s in an uninterrupted pass\n", mark, file, content, words)
}

// count gives "1 row" or "50,000 rows".
func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return message.NewPrinter(language.English).Sprintf("%d %s", n, noun)
}
