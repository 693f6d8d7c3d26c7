package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/worker"
)

var functions = template.FuncMap{
	"link": link, "version": assetVersion, "join": strings.Join, "lower": strings.ToLower,
	"verb": verbOf, "happened": happened, "statusName": statusName,
	"count": count, "plural": plural, "percent": percent, "span": span, "when": when, "since": since, "roughly": roughly,
	"capital": capital, "clip": clip, "indent": indent, "gist": gist,
	"jobs":  func(load admin.Load, state worker.State) int64 { return load.Jobs[state] },
	"state": func(name string) worker.State { return worker.State(name) },
	"tail":  func(id string) string { return id[max(len(id)-6, 0):] },
	"list":  func(items ...any) []any { return items },
}

// number lets templates pass whichever type a field has.
func number(n any) float64 {
	switch n := n.(type) {
	case int:
		return float64(n)
	case int64:
		return float64(n)
	}
	return n.(float64)
}

func count(n any) string {
	if v := number(n); v > 0 && v < 10 {
		return humanize.FtoaWithDigits(v, 2)
	}
	return humanize.Comma(int64(number(n) + 0.5))
}

func plural(n any, noun string) string {
	return count(n) + " " + english.PluralWord(int(number(n)), noun, "")
}

// percent never rounds to none or to all.
func percent(fraction float64) string {
	switch {
	case fraction > 0 && fraction < 0.001:
		return "<0.1%"
	case fraction < 0.1:
		return humanize.FtoaWithDigits(100*fraction, 1) + "%"
	}
	return fmt.Sprintf("%d%%", int(100*fraction+1e-9))
}

// span spells a duration in its two largest units at most.
func span(d time.Duration) string {
	const day = 24 * time.Hour
	pair := func(large, small time.Duration, largeName, smallName string) string {
		if d%large < small {
			return fmt.Sprintf("%d%s", d/large, largeName)
		}
		return fmt.Sprintf("%d%s %d%s", d/large, largeName, d%large/small, smallName)
	}
	switch {
	case d <= 0:
		return "0s"
	case d < time.Millisecond:
		return "<1ms"
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return humanize.FtoaWithDigits(d.Seconds(), 1) + "s"
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return pair(time.Minute, time.Second, "m", "s")
	case d < day:
		return pair(time.Hour, time.Minute, "h", "m")
	}
	return pair(day, time.Hour, "d", "h")
}

// roughly is for estimates, which have no use for fractions of a second.
func roughly(d time.Duration) string { return span(max(d.Round(time.Second), time.Second)) }

func since(t time.Time) string {
	if d := time.Since(t); !t.IsZero() && d >= time.Second {
		return span(d.Truncate(time.Second))
	}
	return "<1s"
}

func when(t time.Time) string {
	d := time.Since(t).Truncate(time.Second)
	if d.Abs() > 10*time.Minute {
		d = d.Truncate(time.Minute)
	}
	switch {
	case d > 0:
		return span(d) + " ago"
	case d < 0:
		return "in " + span(-d)
	}
	return "now"
}

func capital(word any) string {
	text := fmt.Sprint(word)
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

func sentence(text string) string { return capital(strings.TrimSuffix(text, ".")) + "." }

// clip keeps a list's page small, whatever its jobs hold.
func clip(text string) string {
	if short := fmt.Sprintf("%.200s", text); len(short) < len(text) {
		return short + "…"
	}
	return text
}

// indent leaves large values as they are, since deep nesting makes them grow as a square.
func indent(value json.RawMessage) string {
	var out bytes.Buffer
	if len(value) > 4<<10 || json.Indent(&out, value, "", "  ") != nil {
		return string(value)
	}
	return out.String()
}

// gist spells arguments on one line, as in "company: acme · file: staff.csv".
func gist(args json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(args))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return clip(string(args))
	}
	var fields []string
	for decoder.More() {
		var value json.RawMessage
		name, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			break
		}
		text := string(value)
		_ = json.Unmarshal(value, &text) // anything but a string stays as it is
		fields = append(fields, fmt.Sprintf("%s: %s", name, text))
	}
	return clip(strings.Join(fields, " · "))
}
