package xlsxwrite

import (
	"cmp"
	"strconv"
	"time"
)

const day = 24 * time.Hour

var (
	epoch = time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)

	// Spreadsheets disagree on the days before this one, since Excel counts a 29 February 1900.
	firstDate = time.Date(1900, 3, 1, 0, 0, 0, 0, time.UTC)
	afterDate = time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC)
)

// TimeAppender returns a function that appends what a layout shows of a time.
// No layout means all of it. That is a real date if it has no offset from UTC
// and nothing finer than milliseconds, and otherwise text.
func (Cells) TimeAppender(layout string) func([]byte, time.Time) []byte {
	layout = cmp.Or(layout, time.RFC3339Nano)
	precision, showsZone := examine(layout)
	return func(dst []byte, t time.Time) []byte {
		_, offset := t.Zone()
		wall := t.UTC().Add(time.Duration(offset) * time.Second).Truncate(precision)
		if precision == 0 || showsZone && offset != 0 || !fitsDate(wall) {
			return appendPlainText(dst, t.Format(layout))
		}
		return appendDate(dst, wall)
	}
}

// examine finds out how much of a time a layout shows. The precision is 0
// unless that is a whole date and then perhaps a time of day.
func examine(layout string) (precision time.Duration, showsZone bool) {
	probe := time.Date(1987, 11, 23, 21, 47, 38, 123456789, time.UTC)
	elsewhere := time.Date(1987, 11, 23, 21, 47, 38, 123456789, time.FixedZone("JST", 9*60*60))
	shown, err := time.Parse(layout, probe.Format(layout))
	for _, unit := range []time.Duration{day, time.Minute, time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		if err == nil && shown.Equal(probe.Truncate(unit)) {
			return unit, probe.Format(layout) != elsewhere.Format(layout)
		}
	}
	return 0, false
}

func fitsDate(wall time.Time) bool {
	return !wall.Before(firstDate) && wall.Before(afterDate) && wall.Nanosecond()%int(time.Millisecond) == 0
}

func appendDate(dst []byte, wall time.Time) []byte {
	milli := wall.UnixMilli() - epoch.UnixMilli()
	switch {
	case milli%day.Milliseconds() == 0:
		return endValue(strconv.AppendInt(beginValue(dst, dateStyle), milli/day.Milliseconds(), 10))
	case milli%1000 == 0:
		return appendDays(dst, milli, timeStyle)
	}
	return appendDays(dst, milli, exactTimeStyle)
}

// AppendDuration appends elapsed time, or text such as -1.5µs where a cell cannot show that.
func (Cells) AppendDuration(dst []byte, d time.Duration) []byte {
	switch {
	case d < 0 || d >= 10_000*day || d%time.Millisecond != 0:
		return appendPlainText(dst, d.String())
	case d%time.Second == 0:
		return appendDays(dst, d.Milliseconds(), durationStyle)
	}
	return appendDays(dst, d.Milliseconds(), exactDurationStyle)
}

func appendDays(dst []byte, milli int64, s style) []byte {
	days := float64(milli) / float64(day.Milliseconds())
	return endValue(strconv.AppendFloat(beginValue(dst, s), days, 'f', -1, 64))
}
