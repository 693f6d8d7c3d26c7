package locale

// A Language holds the words that cells are written with, in lower case and
// with spaces between alternatives.
type Language struct {
	// Months has each month's name, then its other spellings. It is empty where
	// months go by number.
	Months [12]string

	// Fillers add nothing to a date: weekdays, and the "th" and "of" of "4th of July".
	Fillers string

	// Yes and No are the words for true and false.
	Yes, No string

	// True and False are how Excel spells them, in its own case.
	True, False string

	// DottedDates is set where a date is 31.12.2024 rather than 31/12/2024.
	DottedDates bool
}

// English is understood in every locale.
var English = &Language{
	Months: [12]string{
		"january jan", "february feb", "march mar", "april apr", "may", "june jun",
		"july jul", "august aug", "september sep sept", "october oct", "november nov", "december dec",
	},
	Fillers: "st nd rd th of monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun",
	Yes:     "true yes y t on 1",
	No:      "false no n f off 0",
	True:    "TRUE",
	False:   "FALSE",
}

var german = &Language{
	Months: [12]string{
		"januar jan jänner jän", "februar feb febr feber", "märz mär mrz maerz", "april apr", "mai", "juni jun",
		"juli jul", "august aug", "september sep sept", "oktober okt", "november nov", "dezember dez",
	},
	Fillers: "den montag dienstag mittwoch donnerstag freitag samstag sonnabend sonntag mo di mi do fr sa so",
	Yes:     "wahr ja j",
	No:      "falsch nein",
	True:    "WAHR",
	False:   "FALSCH",

	DottedDates: true,
}

// French and Spanish shorten Tuesday to "mar", which is read only as March.
var french = &Language{
	Months: [12]string{
		"janvier janv", "février févr fév fevrier fevr fev", "mars", "avril avr", "mai", "juin",
		"juillet juil juill", "août aout", "septembre sept", "octobre oct", "novembre nov", "décembre déc decembre", //nolint:misspell // French without its accent
	},
	Fillers: "le er lundi mardi mercredi jeudi vendredi samedi dimanche lun mer jeu ven sam dim",
	Yes:     "vrai oui",
	No:      "faux non",
	True:    "VRAI",
	False:   "FAUX",
}

var spanish = &Language{
	Months: [12]string{
		"enero ene", "febrero feb", "marzo mar", "abril abr", "mayo may", "junio jun",
		"julio jul", "agosto ago", "septiembre setiembre sep sept set", "octubre oct", "noviembre nov", "diciembre dic",
	},
	Fillers: "de del º lunes martes miércoles jueves viernes sábado domingo lun mié jue vie sáb dom",
	Yes:     "verdadero sí si s",
	No:      "falso",
	True:    "VERDADERO",
	False:   "FALSO",
}

var portuguese = &Language{
	Months: [12]string{
		"janeiro jan", "fevereiro fev", "março marco mar", "abril abr", "maio mai", "junho jun",
		"julho jul", "agosto ago", "setembro set", "outubro out", "novembro nov", "dezembro dez",
	},
	Fillers: "de º feira segunda terça quarta quinta sexta sábado domingo seg ter qua qui sex sáb dom",
	Yes:     "verdadeiro sim s",
	No:      "falso não nao",
	True:    "VERDADEIRO",
	False:   "FALSO",
}

var japanese = &Language{
	Yes:   "はい 真 有 あり",
	No:    "いいえ 偽 無 なし",
	True:  "TRUE",
	False: "FALSE",
}

var korean = &Language{
	Yes:   "예 네 참",
	No:    "아니요 아니오 거짓",
	True:  "TRUE",
	False: "FALSE",
}
