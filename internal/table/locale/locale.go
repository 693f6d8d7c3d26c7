// Package locale knows how spreadsheets and their users write dates, numbers
// and booleans in each country.
package locale

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An Order is the order of day, month and year in a date, or a set of such.
// Cursors hold these values, so they never change.
type Order uint8

// The orders that dates are written in.
const (
	DayFirst Order = 1 << iota
	MonthFirst
	YearFirst
)

// A Locale is a language as one country writes it.
type Locale struct {
	Language    *Language
	Order       Order
	DecimalMark byte // '.' or ','
	Separator   byte // what Excel puts between the cells of a CSV file there
}

// locales leaves out the countries where usage is split, such as en-CA, en-ZA,
// fr-CH and es-US: either choice would misread some of their files.
var locales = func() map[string]Locale {
	all := map[string]Locale{}
	for names, l := range map[string]Locale{
		"en-US":                            {English, MonthFirst, '.', ','},
		"en-GB en-AU en-IE en-IN en-NZ":    {English, DayFirst, '.', ','},
		"de de-DE de-AT de-LU":             {german, DayFirst, ',', ';'},
		"de-CH de-LI":                      {german, DayFirst, '.', ';'},
		"fr fr-FR fr-BE fr-LU":             {french, DayFirst, ',', ';'},
		"fr-CA":                            {french, YearFirst, ',', ';'},
		"es es-ES es-AR es-CL es-CO es-UY": {spanish, DayFirst, ',', ';'},
		"es-MX":                            {spanish, DayFirst, '.', ','},
		"pt pt-PT pt-BR":                   {portuguese, DayFirst, ',', ';'},
		"ja ja-JP":                         {japanese, YearFirst, '.', ','},
		"ko ko-KR":                         {korean, YearFirst, '.', ','},
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = l
		}
	}
	return all
}()

// Find returns the locale of a name such as "de", "pt-BR" or "en_us". A
// language alone stands for the country that it is named after, except for "en".
func Find(name string) (Locale, error) {
	language, region, hasRegion := strings.Cut(strings.ReplaceAll(name, "_", "-"), "-")
	usual := strings.ToLower(language)
	if hasRegion {
		usual += "-" + strings.ToUpper(region)
	}
	l, ok := locales[usual]
	if !ok {
		return l, fmt.Errorf("the locale %q does not say how dates and numbers are written: use one of %s", name, strings.Join(Names(), ", "))
	}
	return l, nil
}

// Names lists what Find accepts.
func Names() []string { return slices.Sorted(maps.Keys(locales)) }
