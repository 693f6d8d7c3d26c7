package table

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/internal/table/input"
	"github.com/baton/baton/internal/table/locale"
)

// Options override what would be settled from the file. The zero value suits
// most files. Each format ignores the options of the other.
type Options struct {
	HeaderRow     int
	NoHeader      bool
	AnyWidth      bool
	MaxRecordSize int
	MaxColumns    int

	Locale       string
	DateOrder    locale.Order
	DecimalMark  rune
	EarliestYear int
	Location     *time.Location

	// For CSV.
	Encoding        string
	Separator       rune
	Quote           rune
	NoQuotes        bool
	Escape          rune
	KeepApostrophes bool

	// For workbooks.
	Sheet            string
	MaxUnpackedSize  int64
	MaxSharedStrings int64

	locale locale.Locale
	words  words
}

const (
	defaultMaxColumns = 16384 // as many as an Excel sheet has
	lastEarliestYear  = 9900  // keeps years at four digits
)

// Prepare checks the options and fills in their defaults. Everything else in
// this package, and each format, takes options that are prepared.
func (o *Options) Prepare() (err error) {
	o.MaxRecordSize, err = input.RecordLimit(o.MaxRecordSize)
	if err != nil {
		return err
	}
	if o.Locale != "" {
		o.locale, err = locale.Find(o.Locale)
		if err != nil {
			return input.Refuse("%w", err)
		}
	}
	o.words = wordsOf(o.locale.Language)
	o.MaxColumns = cmp.Or(o.MaxColumns, defaultMaxColumns)
	o.Location = cmp.Or(o.Location, time.UTC)
	o.DecimalMark = cmp.Or(o.DecimalMark, rune(o.locale.DecimalMark))
	switch {
	case o.DecimalMark != 0 && o.DecimalMark != '.' && o.DecimalMark != ',':
		return input.Refuse("DecimalMark is %q: it must be '.' or ','", o.DecimalMark)
	case o.DateOrder != 0 && !slices.Contains(orders[:], o.DateOrder):
		return input.Refuse("DateOrder must be DayFirst, MonthFirst or YearFirst")
	case o.EarliestYear != 0 && (o.EarliestYear < 1000 || o.EarliestYear > lastEarliestYear):
		return input.Refuse("EarliestYear is %d: it must be a year from 1000 to %d", o.EarliestYear, lastEarliestYear)
	case o.MaxColumns < 0 || o.HeaderRow < 0 || o.MaxUnpackedSize < 0 || o.MaxSharedStrings < 0:
		return input.Refuse("HeaderRow, MaxColumns, MaxUnpackedSize and MaxSharedStrings cannot be negative")
	case o.NoHeader && o.HeaderRow > 0:
		return input.Refuse("NoHeader and HeaderRow contradict each other")
	}
	return o.prepareSyntax()
}

func (o *Options) prepareSyntax() error {
	const punctuation = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
	if o.NoQuotes && o.Quote != 0 {
		return input.Refuse("NoQuotes and Quote contradict each other")
	}
	if !o.NoQuotes {
		o.Quote = cmp.Or(o.Quote, '"')
	}
	if o.Escape == o.Quote { // a doubled quote needs no option
		o.Escape = 0
	}
	for _, c := range [...]rune{o.Quote, o.Escape} {
		if c != 0 && (!strings.ContainsRune(punctuation, c) || strings.ContainsRune(",;|", c) || c == o.Separator) {
			return input.Refuse("%q cannot be the Quote or Escape: each must be ASCII punctuation that is no Separator", c)
		}
	}
	if o.Separator < 0 || o.Separator > '~' || o.Separator == '\r' || o.Separator == '\n' {
		return input.Refuse("Separator is %q: it must be an ASCII character other than a line end", o.Separator)
	}
	return nil
}

// order returns the date order that the options state, or zero.
func (o *Options) order() locale.Order { return cmp.Or(o.DateOrder, o.locale.Order) }
