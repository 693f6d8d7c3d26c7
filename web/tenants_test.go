package web_test

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

var owned = worker.Define[note]("owned", worker.Tenant("text"))

func (s *site) addFor(tenant string, n int, options ...worker.EnqueueOption) []string {
	return must.Get(owned.EnqueueMany(s.t.Context(), s.Client, slices.Repeat([]note{{Text: tenant}}, n), options...))
}

// follow opens the link that a pattern's group finds.
func (s *site) follow(a answer, pattern string) answer {
	s.t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(a.body)
	if found == nil {
		s.t.Fatalf("the page lacks %s:\n%s", pattern, a.body)
	}
	return s.get(html.UnescapeString(found[1]))
}

func TestATenantOfAnyNameIsReachedFromItsJobPausedAndResumed(t *testing.T) {
	for _, name := range []string{"acme", `"'><x-evil>&`, "../a/b?c=d#e%2F+", " spaced ", strings.Repeat("é", 100)} {
		s := newSite(t)
		id, other := s.addFor(name, 1)[0], s.addFor("other", 1)[0]
		page, form := "tenant?name="+url.QueryEscape(name), "&name="+url.QueryEscape(name)
		s.follow(s.get("job?id="+id), `id="tenant" href="([^"]*)"`).shows(id).lacks(other, "<x-evil")

		s.submit(page, "action=pause"+form).shows("Paused.", "None of its jobs starts", "Held while its tenant is paused")
		s.expect(other, worker.Ready)
		s.get("job?id="+id).shows("Its tenant is paused").lacks(`id="resume"`, "<x-evil")
		s.post("jobs?state=paused", "action=resume").is(http.StatusConflict, "Resume the tenant")
		for _, page := range []string{"", "queues", "tenants"} {
			s.follow(s.get(page), `id="tenant-[^>]*>\s*<td><a class="name" href="([^"]*)"`).shows(id)
		}
		s.get("").shows("is paused, and its jobs are held").lacks("<x-evil")
		s.get("workers").shows("is paused, and its jobs are held").lacks("<x-evil")

		s.submit("tenants", "action=resume"+form).shows("Resumed.", "No tenant is paused")
		s.expect(id, worker.Ready)
	}
}

func TestEachOfATenantsCountsLinksToThatManyJobs(t *testing.T) {
	s := newSite(t)
	s.addFor("acme", 3)
	s.addFor("acme", 2, worker.After(time.Hour))
	s.addFor("other", 4)
	tiles := regexp.MustCompile(`<a href="(jobs\?[^"]*)"><span>\w+</span><b[^>]*>(\d+)</b>`).FindAllStringSubmatch(s.get("tenant?name=acme").body, -1)
	if len(tiles) != 12 {
		t.Fatalf("the tiles are %q", tiles)
	}
	for _, tile := range tiles {
		list := s.get(html.UnescapeString(tile[1])).shows("Ready <span>3</span>", "Scheduled <span>2</span>")
		if n := strings.Count(list.body, `<tr id="job-`); strconv.Itoa(n) != tile[2] {
			t.Errorf("%s lists %d jobs, and was counted as %s", tile[1], n, tile[2])
		}
	}
	s.get("jobs?tenant=acme&queue=none").shows("No job matches").lacks("<span>3</span>")
}

func TestACountThatIsALowerBoundSaysSo(t *testing.T) {
	s := siteOn(t, redistest.Real(t).Client(t))
	for _, delay := range []time.Duration{0, time.Hour} {
		s.addFor("other", 5000, worker.After(delay))
		s.addFor("acme", 1100, worker.After(delay))
	}
	for _, page := range []string{"tenant?name=acme", "jobs?tenant=acme"} {
		s.get(page).shows("1,000&#43;", "marks a lower bound")
	}
}

func TestActingOnAListKeepsToItsTenant(t *testing.T) {
	s := newSite(t)
	chosen, other := s.addFor("acme", 1)[0], s.addFor("other", 1)[0]
	const page = "jobs?state=ready&tenant=acme"
	s.submit(page, s.post(page, "action=cancel").shows("Cancel 1 ready job?", "<dt>Tenant</dt><dd>acme</dd>").yes())
	s.expect(chosen, worker.Cancelled)
	s.expect(other, worker.Ready)
}

func TestAnUnknownTenantIsExplainedAndAnImpossibleOneRefused(t *testing.T) {
	s := newSite(t)
	s.get("tenant?name=nobody").shows("No job has this tenant", `id="pause-nobody"`)
	s.get("tenant").is(http.StatusBadRequest, "is empty")
	long := strings.Repeat("x", 201)
	s.get("tenant?name="+long).is(http.StatusBadRequest, "the limit is 200")
	s.get("jobs?tenant=%09").is(http.StatusBadRequest, "control character")
	s.post("tenants", "action=pause&name="+long).is(http.StatusBadRequest, "the limit is 200")
}
