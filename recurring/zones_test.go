package recurring

import (
	"archive/zip"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestSchedulesFollowEveryZonesClockChanges compares Next with a model that
// watches the clock minute by minute, around each sort of change that each
// zone has from 1980 to 2045.
func TestSchedulesFollowEveryZonesClockChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	checked := 0
	for _, name := range zoneNames(t) {
		zone, err := loadZone(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, change := range clockChanges(zone) {
			checked++
			from, to := change.Add(-3*time.Hour), change.Add(26*time.Hour)
			var readings []time.Time
			for at := from; !at.After(to); at = at.Add(time.Minute) {
				readings = append(readings, reading(at))
			}
			// Aim at the readings that the change skips or repeats.
			near := reading(change.Add(-time.Minute)).Add(time.Duration(random.IntN(120)-60) * time.Minute)
			hour, minute := near.Hour(), near.Minute()
			for _, m := range []model{
				{fmt.Sprintf("%d %d * * *", minute, hour), false, func(r time.Time) bool { return r.Hour() == hour && r.Minute() == minute }},
				{fmt.Sprintf("every %s at %s", near.Weekday(), near.Format("3:04pm")), false, near.Equal},
				{fmt.Sprintf("*/20 %d * * *", hour), false, func(r time.Time) bool { return r.Hour() == hour && r.Minute()%20 == 0 }},
				{fmt.Sprintf("%d * * * *", minute), true, func(r time.Time) bool { return r.Minute() == minute }},
				{"every 30 minutes", true, func(r time.Time) bool { return r.Minute()%30 == 0 }},
			} {
				s, want := mustSchedule(t, m.text, name), m.times(from, readings)
				// Where the search starts must make no difference.
				for _, start := range []time.Time{from, change.Add(time.Duration(random.IntN(7200)-3600) * time.Second)} {
					want = slices.DeleteFunc(want, func(at time.Time) bool { return !at.After(start) })
					if got := s.between(start, to); !slices.EqualFunc(got, want, time.Time.Equal) {
						t.Fatalf("%q in %s after %s:\n got %v\nwant %v", m.text, name, start, got, want)
					}
				}
			}
		}
	}
	if checked < 1000 {
		t.Errorf("found only %d clock changes", checked)
	}
	t.Logf("checked %d clock changes", checked)
}

type model struct {
	text    string
	elapsed bool
	matches func(reading time.Time) bool
}

// times returns when the model fires, given the clock's reading at each minute since from.
func (m model) times(from time.Time, readings []time.Time) []time.Time {
	var times []time.Time
	reached := readings[0]
	for i, r := range readings {
		fire := m.elapsed && m.matches(r)
		for !m.elapsed && reached.Before(r) {
			reached = reached.Add(time.Minute)
			fire = fire || m.matches(reached)
		}
		if fire {
			times = append(times, from.Add(time.Duration(i)*time.Minute))
		}
	}
	return times
}

func reading(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// clockChanges returns a zone's last change for each pair of offsets and time of day.
func clockChanges(zone *time.Location) []time.Time {
	var changes []time.Time
	seen := map[string]bool{}
	for at := time.Date(2045, 1, 1, 0, 0, 0, 0, zone); ; {
		change, _ := at.ZoneBounds()
		if change.Year() < 1980 {
			return changes
		}
		at = change.Add(-time.Second)
		before, after := at.Format("-0700"), change.Format("-0700")
		if sort := before + after + change.Format("15:04"); before != after && !seen[sort] {
			changes, seen[sort] = append(changes, change), true
		}
	}
}

func zoneNames(t *testing.T) []string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Skip("this Go installation has no list of zones:", err)
	}
	defer archive.Close()
	var names []string
	for _, f := range archive.File {
		names = append(names, f.Name)
	}
	return names
}
