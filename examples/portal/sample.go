package main

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// serveSample makes up a file to try the portal with. Two of its headings need mapping, and a few rows are wrong.
func serveSample(w http.ResponseWriter, r *http.Request) {
	var (
		given       = strings.Fields("Ada Bo Chen Dara Emil Farah Goran Hana Ivo Jun Kofi")
		family      = strings.Fields("Okafor Lindqvist Tanaka Müller Rossi Haddad Novák Silva Byrne Kaya Moreau Park Singh")
		departments = strings.Fields("Engineering Sales Support Finance Design Legal Operations")
	)
	rows, _ := strconv.Atoi(r.FormValue("rows"))
	w.Header().Set("Content-Disposition", "attachment; filename=sample.csv")
	fmt.Fprintln(w, "Staff no.,Full name,E-mail,Department,Hired on,Salary,Desk")
	for n := 1; n <= min(rows, 500_000); n++ {
		number, first := n, given[n%len(given)]
		email := fmt.Sprintf("%s%d@example.com", strings.ToLower(first), n)
		hired := time.Date(2015, 1, n*37%3650, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		salary := strconv.Itoa(42_000 + n*7%120*500)
		switch n % 1000 {
		case 4:
			hired = "2021-02-30"
		case 7:
			salary = "tbd"
		case 58:
			email = strings.Replace(email, "@", " at ", 1)
		case 312:
			number = n - 100
		}
		fmt.Fprintf(w, "E%06d,%s %s,%s,%s,%s,%s,%d\n", number, first, family[n%len(family)], email, departments[n%len(departments)], hired, salary, 100+n%400)
	}
}
