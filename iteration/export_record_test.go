package iteration_test

import (
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/iteration"
)

var customFields = []iteration.Column{
	{Key: "name", Type: iteration.TextColumn},
	{Key: "level", Type: iteration.IntegerColumn, MayBeEmpty: true},
	{Key: "rate", Type: iteration.FloatColumn, MayBeEmpty: true},
	{Key: "pay", Type: iteration.DecimalColumn, MayBeEmpty: true},
	{Key: "active", Type: iteration.BooleanColumn, MayBeEmpty: true},
	{Key: "born", Type: iteration.DateColumn, MayBeEmpty: true},
	{Key: "seen", Type: iteration.TimeColumn, MayBeEmpty: true},
}

func withColumns(t *testing.T, name string, columns []iteration.Column) *iteration.Destination {
	to := tempDestination(t, name)
	to.Columns = columns
	return to
}

func TestRecordsAreWrittenInTheOrderOfTheirColumns(t *testing.T) {
	records := []iteration.Record{{
		"name": "=Ada", "level": 3, "rate": 0.5, "pay": "10.50", "active": true, "unlisted": "left out",
		"born": time.Date(1985, 12, 10, 0, 0, 0, 0, time.FixedZone("", 9*3600)), "seen": time.Date(2024, 1, 2, 3, 4, 5, 0, time.UTC),
	}, {"name": "Bo", "level": nil}}
	for name, want := range map[string]string{
		"f.csv":  "name,level,rate,pay,active,born,seen\n\"'=Ada\",3,0.5,10.50,true,1985-12-10,2024-01-02T03:04:05Z\nBo,,,,,,\n",
		"f.xlsx": "name,level,rate,pay,active,born,seen\n=Ada,3,0.5,10.5,TRUE,1985-12-10,2024-01-02 03:04:05\nBo\n",
		"f.jsonl": `{"name":"=Ada","level":3,"rate":0.5,"pay":"10.50","active":true,"born":"1985-12-10","seen":"2024-01-02T03:04:05Z"}` + "\n" +
			`{"name":"Bo","level":null,"rate":null,"pay":null,"active":null,"born":null,"seen":null}` + "\n",
	} {
		to := withColumns(t, name, customFields)
		got := exportRowsTo(t, to, records...)
		if name == "f.xlsx" {
			got = sheetAsText(t, to.Bucket, name, "", 0)
		}
		if got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
}

func TestRecordsThatDoNotFitTheirColumnsAreRefused(t *testing.T) {
	for want, record := range map[string]iteration.Record{
		`column "name": the record has no value`:     {"name": ""},
		`column "level": the value has the type str`: {"name": "a", "level": "3"},
		`column "pay": "1,5" is not a decimal`:       {"name": "a", "pay": "1,5"},
		"is not the start of a day":                  {"name": "a", "born": time.Unix(60, 0).UTC()},
	} {
		for _, name := range []string{"f.csv", "f.xlsx", "f.jsonl"} {
			if got := exportRowsTo(t, withColumns(t, name, customFields), record); !strings.Contains(got, want) {
				t.Errorf("%s: got %.200q, want an error with %q", name, got, want)
			}
		}
	}
	for want, got := range map[string]string{
		"need the Destination's Columns": exportRows(t, "f.csv", nil, iteration.Record{}),
		"for rows of type Record":        exportRowsTo(t, withColumns(t, "f.csv", customFields), square{}),
		"has no Key":                     exportRowsTo(t, withColumns(t, "f.csv", []iteration.Column{{}}), iteration.Record{}),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want an error with %q", got, want)
		}
	}
}
