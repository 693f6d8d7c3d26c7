package csvread

// A Spelling is how a column writes its dates or numbers. The sets hold the
// readings that its first rows leave possible. A cell is accepted only if all
// those that make sense of it give the same value.
type Spelling struct {
	Orders   Order  `json:"orders,omitempty"`
	Marks    marks  `json:"marks,omitempty"`
	Currency string `json:"currency,omitempty"` // the one sign that amounts may carry
}

// with applies the options, and opens every reading where nothing is known.
func (s Spelling) with(o Options) Spelling {
	switch {
	case o.DateOrder != 0:
		s.Orders = o.DateOrder
	case s.Orders == 0:
		s.Orders = anyOrder
	}
	switch {
	case o.DecimalMark == '.':
		s.Marks = point
	case o.DecimalMark == ',':
		s.Marks = comma
	case s.Marks == 0:
		s.Marks = point | comma
	}
	return s
}

// settleSpellings narrows each column to the readings that all its cells allow.
// A cell that allows none is a mistake and says nothing. Cells that contradict
// each other leave an empty set, which is to say that nothing is known.
func settleSpellings(sample *Reader, fields []field) map[int]Spelling {
	spellings := make([]Spelling, len(fields))
	for i := range spellings {
		spellings[i] = Spelling{Orders: anyOrder, Marks: point | comma}
	}
	for {
		cells, problems, err := sample.Next()
		if err != nil {
			break // the import itself meets a real error in its turn
		}
		if problems != nil {
			continue
		}
		for i, f := range fields {
			if s := &spellings[i]; f.number {
				s.seeNumber(trim(cells[f.column]))
			} else if f.kind == kindTime {
				s.seeDate(trim(cells[f.column]))
			}
		}
	}
	settled := map[int]Spelling{}
	for i, s := range spellings {
		if s != (Spelling{Orders: anyOrder, Marks: point | comma}) {
			settled[fields[i].column] = s
		}
	}
	return settled
}

func (s *Spelling) seeNumber(cell string) {
	if allDigits(cell) {
		return
	}
	n := splitNumber(cell)
	var possible marks
	for _, mark := range [...]marks{point, comma} {
		if _, ok := n.read(mark); ok {
			possible |= mark
		}
	}
	if possible != 0 {
		s.Marks &= possible
		if s.Currency == "" {
			s.Currency = n.currency
		}
	}
}

func (s *Spelling) seeDate(cell string) {
	if _, ok := isoDate(cell); ok {
		return
	}
	day, _ := cutClock(narrow(cell))
	d, ok := splitDate(day)
	if !ok || d.fixed != 0 {
		return
	}
	var possible Order
	for _, order := range orders {
		if _, ok := d.read(order, 2000); ok {
			possible |= order
		}
	}
	if possible != 0 {
		s.Orders &= possible
	}
}
