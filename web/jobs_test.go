package web_test

import (
	"html"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

func TestASearchGoesOnByItselfAndNeverDeniesWhatItFound(t *testing.T) {
	s := siteOn(t, redistest.Real(t).Client(t))
	notes := make([]note, 20_000)
	notes[9000].Text = "needle"
	id := must.Get(broken.EnqueueMany(t.Context(), s.Client, notes))[9000]
	var all string
	page := s.get("jobs?q=needle")
	for ; strings.Contains(page.body, `id="more"`); page = s.follow(page, `id="more" class="button" href="([^"]*)"`) {
		all += page.body
		if !strings.Contains(page.body, id) {
			page.shows(" so far", `<noscript><meta http-equiv="refresh" content="0; url=jobs?cursor=`)
		}
	}
	page.shows("That is all: 1 job found")
	if all += page.body; strings.Count(all, "job?id="+id) != 1 || strings.Contains(all, "No job matches") {
		t.Errorf("the pages were:\n%s", all)
	}
}

func TestTheLineThatAListShowsFindsItsJob(t *testing.T) {
	s := newSite(t)
	s.add(note{Text: "other"})
	for _, text := range []string{`Zoë & "co": 12`, "", strings.Repeat("large ", 500)} {
		id := s.add(note{Text: text, Token: "t0ken"})
		line := regexp.MustCompile(`id="job-` + id + `">\s*.*<small class="cut">(text: .*)</small>`).FindStringSubmatch(s.get("jobs").body)
		if line == nil {
			t.Fatalf("the list does not show %.20q", text)
		}
		s.get("jobs?q=" + url.QueryEscape(html.UnescapeString(line[1]))).shows(id).lacks("other")
	}
}

func TestATagInAnotherCaseLeadsToASearch(t *testing.T) {
	s := newSite(t)
	id := s.add(note{}, worker.Tags("Acme"))
	s.follow(s.get("jobs?tag=acme"), `href="([^"]*)">Search for the tag`).shows(id)
}

func TestEveryCountOfJobsLinksToThatMany(t *testing.T) {
	s := newSite(t)
	s.dead(note{})
	s.dead(note{})
	s.addFor("acme", 3)
	s.addFor("acme", 4, worker.After(time.Hour), worker.Queue("later"))
	s.add(note{}, worker.Queue("later"))
	must.Do(s.admin.PauseTenant(t.Context(), "acme"))

	links, number, tags := regexp.MustCompile(`<a[^>]* href="(jobs\?[^"]*)"[^>]*>(.*?)</a>`), regexp.MustCompile(`\b\d+\b`), regexp.MustCompile(`<small>.*</small>|<[^>]*>`)
	checked := 0
	for _, page := range append(lists, "queue?name=default", "queue?name=later&kind=owned", "jobs?queue=later", "jobs?kind=broken", "tenant?name=acme") {
		for _, link := range links.FindAllStringSubmatch(s.get(page).shows().body, -1) {
			if figure := number.FindString(html.UnescapeString(tags.ReplaceAllString(link[2], " "))); figure != "" {
				checked++
				if listed := strings.Count(s.get(html.UnescapeString(link[1])).shows().body, `<tr id="job-`); strconv.Itoa(listed) != figure {
					t.Errorf("%s has %s, which lists %d jobs", page, link[0], listed)
				}
			}
		}
	}
	if checked < 30 {
		t.Errorf("only %d figures were found", checked)
	}
}
