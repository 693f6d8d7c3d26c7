package table

import (
	"strings"
	"time"
)

// halvesOfDay stand before the time in Japanese and Korean.
var halvesOfDay = [...][2]string{{"午前", "AM"}, {"午後", "PM"}, {"오전", "AM"}, {"오후", "PM"}}

// cutClock splits a cell before the hour of its time of day, if it has one.
func cutClock(cell string) (date, clock string) {
	colon := strings.IndexByte(cell, ':')
	if colon < 0 {
		return cell, ""
	}
	date = strings.TrimRight(cell[:colon], "0123456789")
	clock = cell[len(date):]
	if strings.HasSuffix(date, "-") && strings.Count(clock, ":") == 1 {
		return date, "-" + clock // "-06:00" could be an offset or a time; parseClock refuses the sign
	}
	date = strings.TrimSuffix(date, "T")
	for _, half := range halvesOfDay {
		if before, found := strings.CutSuffix(Trim(date), half[0]); found {
			return before, clock + half[1]
		}
	}
	return date, clock
}

var clockSpaces = strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "")

// parseClock reads a time of day, and its offset if it has one. Names such as
// CST are refused, since several zones share them.
func parseClock(clock string, zone *time.Location) (sinceMidnight time.Duration, _ *time.Location, ok bool) {
	clock = strings.ToUpper(clockSpaces.Replace(clock))
	if i := strings.IndexAny(clock, "+-ZUG"); i >= 0 {
		zone, ok = parseOffset(clock[i:])
		if !ok {
			return 0, nil, false
		}
		clock = clock[:i]
	}
	layouts := [2]string{"15:04", "15:04:05"}
	if strings.HasSuffix(clock, "M") {
		layouts = [2]string{"3:04PM", "3:04:05PM"}
	}
	t, err := time.Parse(layouts[min(max(strings.Count(clock, ":")-1, 0), 1)], clock)
	return t.Sub(t.Truncate(day)), zone, err == nil
}

// maxOffset is the furthest that any zone is from UTC, in seconds.
const maxOffset = 14 * 60 * 60

func parseOffset(offset string) (*time.Location, bool) {
	offset = strings.TrimPrefix(strings.TrimPrefix(offset, "UTC"), "GMT")
	if offset == "" {
		return time.UTC, true
	}
	for _, layout := range [...]string{"Z07:00", "Z0700", "Z07"} {
		if t, err := time.ParseInLocation(layout, offset, time.UTC); err == nil {
			_, seconds := t.Zone()
			return t.Location(), max(seconds, -seconds) <= maxOffset && seconds%(15*60) == 0
		}
	}
	return nil, false
}
