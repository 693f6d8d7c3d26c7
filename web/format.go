package web

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/durations"
	"github.com/baton/baton/internal/wording"
	"github.com/baton/baton/worker"
)

var functions = template.FuncMap{
	"link": link, "version": assetVersion, "join": strings.Join, "lower": strings.ToLower,
	"verb": verbOf, "happened": happened, "eventDetail": eventDetail, "statusName": statusName, "clip": clip, "indent": indent, "gist": gist,
	"percent": wording.Percent, "percentDone": wording.PercentDone, "timeLeft": wording.TimeLeft,
	"span": durations.Spell, "when": wording.When, "since": wording.Since, "bound": wording.Bound,
	"wait": wording.Wait, "deadline": wording.Deadline, "signalForm": formFor, "random": rand.Text,
	"arguments": arguments, "clock": clock, "listedError": wording.Error,
	"childState": wording.ChildState, "childHistory": wording.ChildHistory,

	"count":     func(n any) string { return wording.Count(number(n)) },
	"plural":    func(n any, noun string) string { return wording.Plural(number(n), noun) },
	"capital":   func(word any) string { return wording.Capital(fmt.Sprint(word)) },
	"jobs":      func(load admin.Load, state worker.State) int64 { return load.Jobs[state] },
	"tabs":      func() []worker.State { return tabs },
	"boundNote": func() string { return wording.BoundNote },
	"tail":      func(id string) string { return id[max(len(id)-6, 0):] },
	"list":      func(items ...any) []any { return items },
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

func sentence(text string) string { return wording.Capital(strings.TrimSuffix(text, ".")) + "." }

const clipAt = 200

// clip keeps a list's page small, whatever its jobs hold.
func clip(text string) string { return wording.Clip(text, clipAt) }

// indent leaves large values as they are, since deep nesting makes them grow as a square.
func indent(value json.RawMessage) string {
	var out bytes.Buffer
	if len(value) > 4<<10 || json.Indent(&out, value, "", "  ") != nil {
		return string(value)
	}
	return out.String()
}

// clock spells a time as it is in a task's zone.
func clock(t time.Time, zone string) string {
	location, err := time.LoadLocation(zone)
	if err != nil {
		location = time.UTC // the time then says so
	}
	return t.In(location).Format("Mon 2 Jan, 15:04 MST")
}

// arguments returns the line under a job's name in a list.
func arguments(job admin.Job) string {
	if job.Args == nil && job.Kind != "" && !job.Damaged {
		return "Large arguments, shown on its page"
	}
	return cmp.Or(gist(job.Args), job.ID)
}

// gist spells arguments on one line, as in "company: acme · file: staff.csv".
func gist(args json.RawMessage) string {
	decoder := json.NewDecoder(bytes.NewReader(args))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return clip(string(args))
	}
	var fields []string
	for decoder.More() && len(fields) < clipAt {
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
