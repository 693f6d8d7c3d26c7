package sqlload

// A Splitter finds the bad rows among many by trying ranges of them, from the front. It tries smaller ones
// while failures are frequent, down to single rows. The zero value is ready to use.
type Splitter struct {
	at      int // the first row whose fate is open
	failing int // the end of a range from there that has failed, if any
	blamed  int // one past a row that was named in such a failure, if any
	blame   error

	clean int // rows since the last failure
	gap   int // the usual number between two; zero before the first
}

// Begin starts on other rows.
func (s *Splitter) Begin() { s.at, s.failing, s.blamed = 0, 0, 0 }

// At is the first row whose fate is open.
func (s *Splitter) At() int { return s.at }

// Next returns the end of the range to try, which starts at At and ends no later than limit.
func (s *Splitter) Next(limit int) int {
	switch {
	case s.blamed > s.at+1 && s.failing <= s.at:
		return min(limit, s.blamed-1)
	case s.failing > s.at:
		return min(limit, s.at+max((s.failing-s.at)/2, 1))
	case s.gap > 0:
		return min(limit, s.at+max(s.gap/2, s.clean, 1))
	}
	return limit
}

// Blamed returns the failure that named the row at At, if all before it have succeeded since. Then that row
// need not be tried again.
func (s *Splitter) Blamed() error {
	if s.blamed == s.at+1 {
		return s.blame
	}
	return nil
}

// Succeeded notes that the rows up to end are written.
func (s *Splitter) Succeeded(end int) {
	s.clean, s.at = s.clean+end-s.at, end
	if s.failing > 0 && s.at >= s.failing { // they fail only together
		s.noteFailure()
	}
}

// Failed notes that several rows up to end failed. If the failure names one, culprit is it, and otherwise negative.
func (s *Splitter) Failed(end, culprit int, err error) {
	s.failing, s.blamed = end, 0
	if culprit >= s.at && culprit < end {
		s.failing, s.blamed, s.blame = 0, culprit+1, err
	}
}

// Refused notes that the row at At is bad.
func (s *Splitter) Refused() {
	s.at, s.blamed = s.at+1, 0
	s.noteFailure()
}

func (s *Splitter) noteFailure() {
	if s.gap == 0 {
		s.gap = s.clean
	}
	s.gap, s.clean, s.failing = max((s.gap+s.clean)/2, 1), 0, 0
}
