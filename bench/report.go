package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// A figure sums up one contender's runs.
type figure struct {
	Name    string  `json:"name"`
	Median  float64 `json:"median"`
	Min     float64 `json:"min"`
	Max     float64 `json:"max"`
	AtLeast bool    `json:"at_least,omitempty"` // the median run gave up waiting
	Note    string  `json:"note,omitempty"`
	LeftOut string  `json:"left_out,omitempty"` // why it could not run
}

func summarize(name string, trials []*trial) (figure, error) {
	for _, t := range trials {
		if t.err != nil {
			return figure{}, t.err
		}
	}
	slices.SortFunc(trials, func(a, b *trial) int { return cmp.Compare(a.value, b.value) })
	low, high := trials[(len(trials)-1)/2], trials[len(trials)/2]
	return figure{
		Name: name, Median: (low.value + high.value) / 2, Min: trials[0].value, Max: trials[len(trials)-1].value,
		AtLeast: high.gaveUp, Note: high.note,
	}, nil
}

// A report is the outcome of a comparison.
type report struct {
	Name      string   `json:"name"`
	Work      string   `json:"work"`
	Unit      string   `json:"unit"`
	Baton     *float64 `json:"baton,omitempty"`
	Peer      float64  `json:"peer,omitempty"`
	PeerName  string   `json:"peer_name,omitempty"`
	Advantage float64  `json:"advantage,omitempty"` // above 1 when Baton is better than its peer, or else its limit
	Target    float64  `json:"target,omitempty"`
	Limit     float64  `json:"limit,omitempty"`
	Met       *bool    `json:"met,omitempty"` // nil if there was nothing to judge by
	Figures   []figure `json:"figures"`
}

func (c comparison) judge(figures []figure) report {
	r := report{Name: c.name, Work: c.work, Unit: c.unit, Target: c.target, Limit: c.limit, Figures: figures}
	advantage := func(ours, theirs float64) float64 {
		if c.lowerIsBetter {
			return theirs / ours
		}
		return ours / theirs
	}
	var ours *figure
	for _, f := range figures {
		switch {
		case f.LeftOut != "":
		case f.Name == baton:
			ours, r.Baton = &f, &f.Median
		case c.against != "" && f.Name != c.against:
		case r.PeerName == "" || advantage(f.Median, r.Peer) > 1:
			r.Peer, r.PeerName = f.Median, f.Name
		}
	}
	switch {
	case ours == nil:
	case ours.AtLeast:
		r.Met = new(false)
	case r.PeerName != "":
		r.Advantage = advantage(ours.Median, r.Peer)
		if c.target != 0 {
			r.Met = new(r.Advantage >= c.target)
		}
	case c.limit != 0:
		r.Met = new(advantage(ours.Median, c.limit) >= 1)
		if ours.Median != 0 {
			r.Advantage = advantage(ours.Median, c.limit)
		}
	}
	return r
}

func (r report) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n", r.Name, r.Work)
	for _, f := range r.Figures {
		if f.LeftOut != "" {
			fmt.Fprintf(&b, "  %-14s left out: %s\n", f.Name, f.LeftOut)
			continue
		}
		value := rounded(f.Median)
		if f.AtLeast {
			value = "over " + value
		}
		line := fmt.Sprintf("  %-14s %10s %s  (%s to %s)  %s", f.Name, value, r.Unit, rounded(f.Min), rounded(f.Max), f.Note)
		fmt.Fprintln(&b, strings.TrimRight(line, " "))
	}
	if r.Advantage != 0 {
		fmt.Fprintf(&b, "  advantage %.2f over %s\n", r.Advantage, cmp.Or(r.PeerName, "the limit"))
	}
	if r.Met != nil {
		verdict := map[bool]string{true: "met", false: "MISSED"}[*r.Met]
		fmt.Fprintf(&b, "  target of %s %s\n", rounded(cmp.Or(r.Target, r.Limit)), verdict)
	}
	return b.String()
}

// rounded keeps three digits, which is more than any of these measurements can promise.
func rounded(v float64) string {
	if v == 0 {
		return "0"
	}
	extra := int(math.Floor(math.Log10(math.Abs(v)))) - 2
	if extra < 0 {
		return fmt.Sprintf("%.3g", v)
	}
	return humanize.Commaf(math.Round(v/math.Pow10(extra)) * math.Pow10(extra))
}
