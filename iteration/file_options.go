package iteration

import (
	"slices"
	"time"

	"github.com/baton/baton/internal/table"
	"github.com/baton/baton/internal/table/locale"
	"github.com/baton/baton/progress"
)

// A FileOption says something about a file that Baton cannot tell from it, or sets a limit. [JSONLines] takes
// only [Encoding] and [MaxRecordSize]. [Table] takes the options of both its formats, and uses those that apply.
type FileOption func(*fileSettings)

type fileSettings struct {
	options     table.Options
	columns     []Column
	aliases     map[string][]string
	mapping     []string
	translation progress.Translation
}

// Columns lists the columns of rows of type [Record].
func Columns(columns ...Column) FileOption {
	return func(s *fileSettings) { s.columns = slices.Concat(s.columns, columns) }
}

// Aliases gives columns other names that a header may have, by the name in their tag, their field or their
// Key. An alias outranks another column's own name. A file that has one column under two names is refused.
func Aliases(names map[string][]string) FileOption {
	return func(s *fileSettings) {
		for column, aliases := range names {
			if s.aliases == nil {
				s.aliases = map[string][]string{}
			}
			s.aliases[column] = slices.Concat(s.aliases[column], aliases)
		}
	}
}

// Mapping says which wanted column each of the file's columns fills, in their order and whatever the header calls
// them, with "" for one to ignore. It is [Preview.Matches] as a customer has corrected it. A file with another
// number of columns is refused, as is one whose header looks like data, unless [HeaderRow] names it. An empty list
// is no mapping.
func Mapping(columns []string) FileOption {
	return func(s *fileSettings) { s.mapping = slices.Clone(columns) }
}

// HeaderRow says which row is the header, counted from 1. By default it is found below any titles.
func HeaderRow(row int) FileOption { return func(s *fileSettings) { s.options.HeaderRow = row } }

// NoHeader says that the first row is data. Fields or [Columns] then take the file's columns in order.
func NoHeader() FileOption { return func(s *fileSettings) { s.options.NoHeader = true } }

// AnyWidth accepts rows with fewer or more cells than the header. Those that a row lacks are empty. Those
// past the header are kept in []string, and otherwise ignored. A stray separator then goes unnoticed.
func AnyWidth() FileOption { return func(s *fileSettings) { s.options.AnyWidth = true } }

// Translate sets the words in which [TableFile.WriteFailedRows] gives errors and its own headings, and those
// of the messages in a [PreviewRow].
func Translate(translation progress.Translation) FileOption {
	return func(s *fileSettings) { s.translation = translation }
}

// Locale sets the date order and decimal mark of a country, and adds its language's months and words for true
// and false to the English ones. The name is such as "en-US", "en-GB", "de", "de-CH", "fr", "es", "es-MX",
// "pt-BR", "ja" or "ko". [DateOrder] and [DecimalMark] override it, and "" is no locale.
func Locale(name string) FileOption { return func(s *fileSettings) { s.options.Locale = name } }

// An Order is the order of day, month and year in a date.
type Order uint8

// The orders, shown for the last day of 2024.
const (
	DayFirst   Order = 1 // 31/12/2024
	MonthFirst Order = 2 // 12/31/2024
	YearFirst  Order = 4 // 24/12/31; a year of four digits in front needs no option
)

// DateOrder says how to read dates such as 03/04/2024. By default each column's first rows must show it.
func DateOrder(order Order) FileOption {
	return func(s *fileSettings) { s.options.DateOrder = locale.Order(order) }
}

// DecimalMark, '.' or ',', says how to read numbers such as 1,234. By default each column's first rows
// must show it.
func DecimalMark(mark rune) FileOption { return func(s *fileSettings) { s.options.DecimalMark = mark } }

// EarliestYear places years of two digits in the hundred years that begin with it. Without it they are errors.
func EarliestYear(year int) FileOption {
	return func(s *fileSettings) { s.options.EarliestYear = year }
}

// TimeZone sets the zone of dates and times that have no offset. The default is UTC. A time that its clocks
// skipped or showed twice fails its row.
func TimeZone(zone *time.Location) FileOption {
	return func(s *fileSettings) { s.options.Location = zone }
}

// Encoding names a text file's encoding as a web page would: "windows-1252", "shift_jis", "euc-kr".
// The default is UTF-8. A byte order mark overrides either.
func Encoding(name string) FileOption { return func(s *fileSettings) { s.options.Encoding = name } }

// Separator sets the ASCII character between a CSV file's cells, which may be a space. By default it is the
// comma, semicolon, tab or bar that makes a table of the first rows.
func Separator(separator rune) FileOption {
	return func(s *fileSettings) { s.options.Separator = separator }
}

// Quote sets the ASCII punctuation that a CSV file puts round cells. The default is the double quote.
func Quote(quote rune) FileOption { return func(s *fileSettings) { s.options.Quote = quote } }

// NoQuotes says that quotes are text like any other, as in many files with tabs.
func NoQuotes() FileOption { return func(s *fileSettings) { s.options.NoQuotes = true } }

// Escape sets the character, such as a backslash, that makes text of a quote, separator, line end or
// escape after it. Before any other character it stays.
func Escape(escape rune) FileOption { return func(s *fileSettings) { s.options.Escape = escape } }

// KeepApostrophes reads a quoted CSV cell such as "'=1+1" as it stands. By default it loses the apostrophe,
// which is how an [Export] keeps a spreadsheet from running text as a formula.
func KeepApostrophes() FileOption { return func(s *fileSettings) { s.options.KeepApostrophes = true } }

// Sheet names the sheet of a workbook, in any case. The default is the first that is visible.
func Sheet(name string) FileOption { return func(s *fileSettings) { s.options.Sheet = name } }

// MaxRecordSize sets how many bytes a row or line may have. A longer one fails the job. The default is
// 1 MiB, and more than 512 MiB counts as that.
func MaxRecordSize(bytes int) FileOption {
	return func(s *fileSettings) { s.options.MaxRecordSize = bytes }
}

// MaxColumns sets how many cells a row may have. One with more fails the job. The default is 16,384.
func MaxColumns(n int) FileOption { return func(s *fileSettings) { s.options.MaxColumns = n } }

// MaxUnpackedSize sets how many bytes a workbook's sheet may unpack to. The default is 4 GiB.
func MaxUnpackedSize(bytes int64) FileOption {
	return func(s *fileSettings) { s.options.MaxUnpackedSize = bytes }
}

// MaxSharedStrings sets how many bytes a workbook's table of texts may unpack to. It is held in memory
// while the workbook is read. The default is 256 MiB.
func MaxSharedStrings(bytes int64) FileOption {
	return func(s *fileSettings) { s.options.MaxSharedStrings = bytes }
}
