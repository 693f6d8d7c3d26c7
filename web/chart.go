package web

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/durations"
	"github.com/baton/baton/internal/wording"
)

// A chart is drawn in a square of 100 by 100, which the page stretches.
type chart struct {
	Title   string
	Layers  []layer
	Columns []column
	YTicks  []string // from the top
	XTicks  []string
	Empty   bool
}

type layer struct{ Name, Colour, Figure, Fill, Stroke string }

// A column shows its values under the pointer.
type column struct{ X, Width, Tip string }

// A series has a value for each step of a chart, or NaN if it has none.
type series struct {
	name, colour string
	figure       string // sums it up in the legend
	values       []float64
}

type shape int

const (
	bars shape = iota // stacked
	lines
	stairs
)

// A scale says what the values are.
type scale struct {
	spell func(float64) string
	steps []float64 // round distances between grid lines, before powers of ten take over
}

var (
	amounts = scale{wording.Count[float64], []float64{1}}
	seconds = scale{
		func(v float64) string { return durations.Spell(time.Duration(math.Round(v * 1e9))) },
		[]float64{.001, .002, .005, .01, .02, .05, .1, .2, .5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600, 86400},
	}
)

const gridLines = 4

func (s scale) step(peak float64) float64 {
	least := peak / gridLines
	if i := slices.IndexFunc(s.steps, func(step float64) bool { return step >= least }); i >= 0 {
		return s.steps[i]
	}
	power := math.Pow(10, math.Floor(math.Log10(least)))
	if least > 10 {
		power /= 2
	}
	return math.Ceil(least/power) * power
}

func newChart(title string, form shape, unit scale, times []time.Time, w window, all ...series) chart {
	c, width, peak := chart{Title: title, XTicks: w.ticks}, 100/float64(len(times)), 0.0
	for i, at := range times {
		tip, stack := at.UTC().Format("Jan 2, 15:04 MST"), 0.0
		for _, s := range all {
			if v := s.values[i]; !math.IsNaN(v) {
				tip += "\n" + s.name + ": " + unit.spell(v)
				if form != bars {
					stack = 0
				}
				stack += v
				peak = max(peak, stack)
			}
		}
		c.Columns = append(c.Columns, column{fmt.Sprintf("%.2f", float64(i)*width), fmt.Sprintf("%.2f", width), tip})
	}
	c.Empty = peak == 0
	step := unit.step(peak)
	for i := gridLines; i > 0; i-- {
		c.YTicks = append(c.YTicks, unit.spell(float64(i)*step))
	}
	floor := make([]float64, len(times))
	for _, s := range all {
		heights := make([]float64, len(times))
		for i, v := range s.values {
			heights[i] = 100 * v / (gridLines * step)
		}
		l := layer{Name: s.name, Colour: s.colour, Figure: s.figure}
		if form == bars {
			l.Fill = barPath(heights, floor, width)
		} else {
			l.Stroke, l.Fill = linePaths(heights, width, form)
		}
		c.Layers = append(c.Layers, l)
	}
	return c
}

// barPath stands bars on floor, and raises it.
func barPath(heights, floor []float64, width float64) string {
	var path strings.Builder
	for i, h := range heights {
		if h > 0 {
			h = max(h, 0.7) // one failure among thousands still shows
			fmt.Fprintf(&path, "M%.2f %.2fv%.2fh%.2fv%.2fz", (float64(i)+0.15)*width, 100-floor[i], -h, 0.7*width, h)
			floor[i] += h
		}
	}
	return path.String()
}

// linePaths returns a line, broken where there is no value, and the area under it.
func linePaths(heights []float64, width float64, form shape) (stroke, fill string) {
	for i := 0; i < len(heights); i++ {
		var points []string
		left, right := (float64(i)+0.5)*width, 0.0
		if form == stairs {
			left = float64(i) * width
		}
		for ; i < len(heights) && !math.IsNaN(heights[i]); i++ {
			right = (float64(i) + 0.5) * width
			if form == stairs {
				points = append(points, fmt.Sprintf("%.2f %.2f", float64(i)*width, 100-heights[i]))
				right = float64(i+1) * width
			}
			points = append(points, fmt.Sprintf("%.2f %.2f", right, 100-heights[i]))
		}
		if points != nil {
			line := "M" + strings.Join(points, "L")
			stroke += line + "h.01" // a lone point is a dot
			fill += fmt.Sprintf("%sL%.2f 100H%.2fz", line, right, left)
		}
	}
	return stroke, fill
}

// A window is a stretch of time that charts can show.
type window struct {
	Name, Phrase string
	length, step time.Duration
	per          string
	ticks        []string
}

var windows = []window{
	{"1h", "the last hour", time.Hour, time.Minute, "minute", []string{"1h ago", "45m", "30m", "15m", "now"}},
	{"24h", "the last 24 hours", 24 * time.Hour, time.Hour, "hour", []string{"24h ago", "18h", "12h", "6h", "now"}},
	{"30d", "the last 30 days", 30 * 24 * time.Hour, 24 * time.Hour, "day", []string{"30d ago", "20d", "10d", "now"}},
}

// Window returns the window that the visitor chose, or else the first.
func (r *request) Window() window {
	return windows[max(slices.IndexFunc(windows, func(w window) bool { return w.Name == r.Param("last") }), 0)]
}

// Windows returns those that there are to choose from.
func (r *request) Windows() []window { return windows }

// activity charts what a lane did, and how long that took.
func activity(periods []admin.Stats, total admin.Stats, w window) []chart {
	var times []time.Time
	var completed, failed, wait, run []float64
	p95 := func(t admin.Timing) float64 {
		if t.Count == 0 {
			return math.NaN()
		}
		return t.P95.Seconds()
	}
	for _, p := range periods {
		times = append(times, p.From)
		completed, failed = append(completed, float64(p.Completed)), append(failed, float64(p.Failed))
		wait, run = append(wait, p95(p.Wait)), append(run, p95(p.Run))
	}
	return []chart{
		newChart("Jobs per "+w.per, bars, amounts, times, w,
			series{"Completed", "accent", wording.Count(total.Completed) + " in all", completed}, series{"Failed", "problem", wording.Count(total.Failed), failed}),
		newChart("Time, 95th percentile", lines, seconds, times, w,
			series{"Wait", "accent", durations.Spell(total.Wait.P95), wait}, series{"Run", "teal", durations.Spell(total.Run.P95), run}),
	}
}
