package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/baton/baton/internal/durations"
	"github.com/baton/baton/internal/wording"
)

// show prints value as JSON under --json, and otherwise the table that fill makes.
func show[T any](cmd *cobra.Command, value T, fill func(t *table)) error {
	if wantsJSON(cmd) {
		return printJSON(cmd.OutOrStdout(), value)
	}
	t := &table{tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)}
	fill(t)
	return t.out.Flush()
}

func wantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json") // addSharedFlags has defined it
	return wanted
}

// printJSON writes one line. JSON allows some control characters as they are, and a terminal obeys them.
func printJSON[T any](w io.Writer, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	var line bytes.Buffer
	for _, r := range string(text) {
		if !steersTerminal(r) {
			line.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&line, `\u%04x`, unit)
		}
	}
	_, err = fmt.Fprintln(w, &line)
	return err
}

// A table aligns rows of cells, which may hold anyone's text.
type table struct{ out *tabwriter.Writer }

// row adds a line. With no cells it is blank, and the columns start afresh.
func (t *table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = cmp.Or(plain(spell(cell)), "-")
	}
	fmt.Fprintln(t.out, strings.Join(texts, "\t"))
}

func spell(cell any) string {
	switch cell := cell.(type) {
	case time.Time:
		if cell.IsZero() {
			return ""
		}
		return wording.When(cell)
	case time.Duration:
		if cell == 0 {
			return ""
		}
		return durations.Spell(cell)
	case []string:
		return strings.Join(cell, ", ")
	}
	return fmt.Sprint(cell)
}

// plain spells out what a terminal would obey rather than show, line ends included.
func plain(text string) string {
	var out strings.Builder
	for _, r := range text {
		if steersTerminal(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func steersTerminal(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// shellWord spells a text as an argument of a command to paste into a POSIX shell.
func shellWord(text string) string {
	special := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit) && !strings.ContainsRune("-_./@:", r)
	}
	word := text
	if strings.ContainsFunc(text, special) {
		word = "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	if strings.HasPrefix(text, "-") {
		return "-- " + word // or it is taken for a flag
	}
	return word
}

// stamp spells a time exactly, in the local zone.
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && (isatty.IsTerminal(file.Fd()) || isatty.IsCygwinTerminal(file.Fd()))
}

// harmless leaves a file's bytes alone, and keeps whole lines from steering a terminal.
func harmless(w io.Writer) io.Writer {
	if isTerminal(w) {
		return plainLines{w}
	}
	return w
}

type plainLines struct{ io.Writer }

func (w plainLines) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		if _, err := fmt.Fprintln(w.Writer, plain(strings.TrimRight(line, "\r\n"))); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
