package table

import "time"

// A wall time is what a clock on the wall shows, held in a time.Time in UTC.

const day = 24 * time.Hour

// instant returns the one moment at which a zone's clocks showed a wall time.
func instant(wall time.Time, zone *time.Location) (time.Time, *fault) {
	if zone == time.UTC {
		return wall, nil
	}
	// The offsets a day before and a day after are all that it can have.
	early, earlyOK := withOffsetAt(wall, wall.Add(-day).In(zone))
	late, lateOK := withOffsetAt(wall, wall.Add(day).In(zone))
	switch {
	case earlyOK && lateOK && !early.Equal(late):
		return early, errRepeatedTime
	case earlyOK:
		return early, nil
	case lateOK:
		return late, nil
	}
	return early, errSkippedTime
}

// withOffsetAt reads a wall time with the offset of a moment near it, and
// reports whether that offset was in force then.
func withOffsetAt(wall, near time.Time) (time.Time, bool) {
	_, offset := near.Zone()
	t := wall.Add(-time.Duration(offset) * time.Second).In(near.Location())
	_, inForce := t.Zone()
	return t, inForce == offset
}

// startOfDay returns the first moment of a date, even if the clocks skipped or
// repeated its midnight.
func startOfDay(midnight time.Time, zone *time.Location) (time.Time, *fault) {
	t, f := instant(midnight, zone)
	if f != nil && t.Day() != midnight.Day() {
		return t, errSkippedTime
	}
	return t, nil
}

// dayOrInstant is for sources that do not tell a date from its midnight.
func dayOrInstant(wall time.Time, zone *time.Location) (time.Time, *fault) {
	if zone != time.UTC && wall.Equal(wall.Truncate(day)) {
		return startOfDay(wall, zone)
	}
	return instant(wall, zone)
}
