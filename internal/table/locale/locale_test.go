package locale

import (
	"strings"
	"testing"
)

func TestRegionsOfOneLanguageDiffer(t *testing.T) {
	for name, want := range map[string]Locale{
		"en-US": {English, MonthFirst, '.', ','},
		"en_gb": {English, DayFirst, '.', ','},
		"DE":    {german, DayFirst, ',', ';'},
		"de-CH": {german, DayFirst, '.', ';'},
		"es":    {spanish, DayFirst, ',', ';'},
		"es-MX": {spanish, DayFirst, '.', ','},
		"fr-CA": {french, YearFirst, ',', ';'},
		"pt-BR": {portuguese, DayFirst, ',', ';'},
		"ko":    {korean, YearFirst, '.', ','},
	} {
		got, err := Find(name)
		if err != nil || got != want {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAnUnknownRegionNeverFallsBackToItsLanguage(t *testing.T) {
	for _, name := range []string{"", "en", "en-CA", "fr-CH", "es-US", "es-419", "de-", "tlh"} {
		_, err := Find(name)
		if err == nil || !strings.Contains(err.Error(), "en-GB") {
			t.Errorf("%q: got %v", name, err)
		}
	}
}

func TestNoWordHasTwoMeaningsInALocale(t *testing.T) {
	for name, l := range locales {
		meanings := map[string]int{}
		for _, language := range []*Language{English, l.Language} {
			for meaning, words := range append(language.Months[:], language.Fillers, language.Yes, language.No) {
				for word := range strings.FieldsSeq(words) {
					if other, seen := meanings[word]; seen && other != meaning {
						t.Errorf("%s: %q has two meanings", name, word)
					}
					meanings[word] = meaning
				}
			}
		}
	}
}
