package table

import (
	"cmp"
	"strings"
	"sync"

	"github.com/baton/baton/internal/table/locale"
)

// words are those that cells may hold, in lower case.
type words struct {
	months   map[string]int // zero for a word that adds nothing to a date
	booleans map[string]bool
}

var vocabularies sync.Map // of words, by language

// wordsOf joins English and a language, which may be nil.
func wordsOf(other *locale.Language) words {
	if w, ok := vocabularies.Load(other); ok {
		return w.(words)
	}
	w := words{months: map[string]int{}, booleans: map[string]bool{}}
	for _, language := range [...]*locale.Language{locale.English, cmp.Or(other, locale.English)} {
		define(w.months, language.Fillers, 0)
		for i, names := range language.Months {
			define(w.months, names, i+1)
		}
		define(w.booleans, language.Yes, true)
		define(w.booleans, language.No, false)
	}
	vocabularies.Store(other, w)
	return w
}

func define[V any](meanings map[string]V, list string, meaning V) {
	for word := range strings.FieldsSeq(list) {
		meanings[word] = meaning
	}
}

func fold(word string) string { return strings.ToLower(normalize(narrow(word))) }

func (w words) boolean(cell string) (value, ok bool) {
	switch cell {
	case "true", "TRUE", "1":
		return true, true
	case "false", "FALSE", "0":
		return false, true
	}
	value, ok = w.booleans[cell]
	if !ok {
		value, ok = w.booleans[fold(cell)]
	}
	return value, ok
}
