package csvread

import (
	"strings"
	"time"
)

// cutClock splits a cell before the hour of its time of day, if it has one.
func cutClock(cell string) (date, clock string) {
	colon := strings.IndexByte(cell, ':')
	if colon < 0 {
		return cell, ""
	}
	date = strings.TrimRight(cell[:colon], "0123456789")
	return strings.TrimSuffix(date, "T"), cell[len(date):]
}

var clockSpaces = strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "")

// parseClock reads a time of day, and its offset if it has one. Names such as
// CST are refused, since several zones share them.
func parseClock(clock string, zone *time.Location) (time.Time, *time.Location, bool) {
	clock = strings.ToUpper(clockSpaces.Replace(clock))
	if i := strings.IndexAny(clock, "+-ZUG"); i >= 0 {
		var ok bool
		if zone, ok = parseOffset(clock[i:]); !ok {
			return time.Time{}, nil, false
		}
		clock = clock[:i]
	}
	layouts := [2]string{"15:04", "15:04:05"}
	if strings.HasSuffix(clock, "M") {
		layouts = [2]string{"3:04PM", "3:04:05PM"}
	}
	t, err := time.Parse(layouts[min(max(strings.Count(clock, ":")-1, 0), 1)], clock)
	return t, zone, err == nil
}

func parseOffset(offset string) (*time.Location, bool) {
	if offset = strings.TrimPrefix(strings.TrimPrefix(offset, "UTC"), "GMT"); offset == "" {
		return time.UTC, true
	}
	for _, layout := range [...]string{"Z07:00", "Z0700", "Z07"} {
		if t, err := time.ParseInLocation(layout, offset, time.UTC); err == nil {
			return t.Location(), true
		}
	}
	return nil, false
}
