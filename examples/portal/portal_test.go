package main

import (
	"bytes"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/testutil"
	"github.com/baton/baton/worker"
)

const (
	header = "Number,Name,Email,Hired on\n"
	staff  = header + "1,Secret Ann,a@example.com,2024-01-31\n2,Secret Bo,nobody,2024-01-31\n"
)

// A site is a portal whose jobs run when the test says so.
type site struct {
	*testutil.Env
	t      *testing.T
	portal *portal
	routes http.Handler
}

func newSite(t *testing.T) *site {
	pool, db, err := openDatabase(t.Context(), filepath.Join(t.TempDir(), "portal.db"))
	must.OK(t, err)
	t.Cleanup(func() { pool.Close() })
	env := testutil.New(t)
	p := &portal{client: env.Client, pool: pool, db: db, files: checkpoint.Dir(t.TempDir())}
	p.register(env.Worker)
	return &site{env, t, p, must.Get(p.routes())}
}

// A visitor sends the same headers with each request.
type visitor struct {
	*site
	header http.Header
}

func (s *site) signIn(name string) visitor {
	v := visitor{s, http.Header{}}
	v.header.Set("Cookie", strings.Split(v.do("POST /sign-in/"+name).Header().Get("Set-Cookie"), ";")[0])
	return v
}

func (v visitor) with(name, value string) visitor {
	v.header = v.header.Clone()
	v.header.Set(name, value)
	return v
}

func (v visitor) do(request string, body ...io.Reader) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(request, " ")
	r, w := httptest.NewRequest(method, "http://localhost"+target, io.MultiReader(body...)), httptest.NewRecorder()
	r.RemoteAddr, r.Header = "127.0.0.1:1234", v.header
	v.routes.ServeHTTP(w, r)
	return w
}

// post returns the page that a form leads to.
func (v visitor) post(target string) string {
	v.t.Helper()
	w := v.do("POST " + target)
	if w.Code != http.StatusSeeOther {
		v.t.Fatalf("POST %s: %d %s", target, w.Code, w.Body)
	}
	return w.Header().Get("Location")
}

func (v visitor) send(name, content string) *httptest.ResponseRecorder {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	must.Get(io.WriteString(must.Get(form.CreateFormFile("file", name)), content))
	form.Close()
	return v.with("Content-Type", form.FormDataContentType()).do("POST /uploads", &body)
}

// review takes a file as far as its confirmation, and returns its pages.
func (v visitor) review(name, content string) (mapping, job string) {
	v.t.Helper()
	mapping = v.send(name, content).Header().Get("Location")
	job = v.post(mapping)
	v.Drain()
	return mapping, job
}

func (v visitor) importAll(content string) {
	v.t.Helper()
	_, job := v.review("staff.csv", content)
	v.post(job + "/confirm")
	v.Drain()
}

// exported returns the rows of a new export.
func (v visitor) exported() (rows []string) {
	v.t.Helper()
	job := v.post("/exports")
	v.Drain()
	bucket := checkpoint.Dir(v.t.TempDir())
	must.Get(bucket.Write(v.t.Context(), "export", v.do("GET "+job+"/file").Body, checkpoint.WriteOptions{}))
	for _, row := range must.Get(iteration.Table[[]string](bucket, "export").Preview(v.t.Context(), 100)).Rows {
		rows = append(rows, strings.Join(row.Cells, "|"))
	}
	return rows
}

func (v visitor) see(page string, texts ...string) {
	v.t.Helper()
	body := v.do("GET " + page).Body.String()
	for _, text := range texts {
		if !strings.Contains(body, text) {
			v.t.Errorf("%s lacks %q:\n%s", page, text, body)
		}
	}
}

func TestNobodyReachesAnotherCompanysThingsOnAnyRoute(t *testing.T) {
	s := newSite(t)
	acme := s.signIn("Acme")
	acme.importAll(staff)
	export := acme.post("/exports")
	mapping, job := acme.review("Secret.csv", staff)
	upload := path.Base(must.Get(url.Parse(mapping)).Path)
	uploads := []string{
		"/uploads/" + upload, "/uploads/" + upload + "?company=Acme",
		"/uploads/" + url.PathEscape("../../"+uploadPath("Acme", upload)),
		"/uploads/" + url.PathEscape(`..\..\Acme\uploads\`+upload),
		"/uploads/" + url.PathEscape("../../"+exportPath("Acme", path.Base(export))),
	}
	private := map[string][]string{
		"GET /uploads/{id}":        uploads,
		"POST /uploads/{id}":       uploads,
		"GET /jobs/{id}":           {job, export},
		"GET /jobs/{id}/file":      {job + "/file", export + "/file"},
		"POST /jobs/{id}/{action}": {job + "/confirm", job + "/pause", job + "/resume", job + "/cancel", job + "/remap", export + "/cancel"},
	}
	others := []string{"GET /{$}", "POST /uploads", "POST /exports", "/dashboard/", "GET /static/", "GET /sample.csv", "GET /sign-in", "POST /sign-in/{name}"}
	for _, route := range regexp.MustCompile(`mux\.Handle\w*\("(.*?)"`).FindAllStringSubmatch(string(must.Get(os.ReadFile("portal.go"))), -1) {
		if private[route[1]] == nil && !slices.Contains(others, route[1]) {
			t.Errorf("this test does not know the route %q", route[1])
		}
	}

	globex, nobody := s.signIn("Globex"), visitor{s, http.Header{}}
	strangers := []visitor{nobody, nobody.with("Cookie", "portal_session=Acme"), s.signIn("operator")}
	absent := globex.do("GET /jobs/unknown").Body.String()
	for _, route := range slices.Sorted(maps.Keys(private)) {
		method, _, _ := strings.Cut(route, " ")
		for _, target := range private[route] {
			if w := globex.do(method + " " + target); w.Code != http.StatusNotFound || w.Body.String() != absent {
				t.Errorf("%s %s gives another company %d %s", method, target, w.Code, w.Body)
			}
			for _, stranger := range strangers {
				if w := stranger.do(method + " " + target); w.Header().Get("Location") != "/sign-in" {
					t.Errorf("%s %s gives %v %d", method, target, stranger.header, w.Code)
				}
			}
		}
		if w := acme.do("GET " + private[route][0]); method == http.MethodGet && !strings.Contains(w.Body.String(), "Secret") {
			t.Errorf("%s gives its owner %d %s", route, w.Code, w.Body)
		}
	}
	for _, request := range []string{"GET /", "POST /uploads", "POST /exports"} {
		if w := nobody.do(request); w.Header().Get("Location") != "/sign-in" {
			t.Errorf("%s needs no signing in: %d", request, w.Code)
		}
	}
	for _, v := range []visitor{acme, nobody} {
		if w := v.do("GET /dashboard/jobs"); w.Code != http.StatusForbidden {
			t.Errorf("the dashboard answers %v with %d", v.header, w.Code)
		}
	}
	s.Drain()
	acme.see(job, "needs review")
	globex.see("/", "0 at Globex", "There are none yet")
}

func TestCompaniesKeepTheirOwnRowsUnderTheSameNumbers(t *testing.T) {
	s := newSite(t)
	acme, globex := s.signIn("Acme"), s.signIn("Globex")
	acme.importAll(staff)
	globex.importAll("Company," + header + "Acme,1,Cy,c@example.com,2020-02-29\n")
	got := slices.Concat(acme.exported(), globex.exported())
	if want := []string{"1|Secret Ann|a@example.com||2024-01-31|", "1|Cy|c@example.com||2020-02-29|"}; !slices.Equal(got, want) {
		t.Errorf("exported %q, want %q", got, want)
	}
}

func TestAnUpdateKeepsWhatTheFileDoesNotMap(t *testing.T) {
	acme := newSite(t).signIn("Acme")
	acme.importAll("Salary,Department," + header + "1250.5,Sales,1,Ann,a@example.com,2024-01-31\n")
	mapping := acme.send("staff.csv", "Salary,"+header+"9,1,Anne,a@example.com,2024-01-31\n").Header().Get("Location")
	job := acme.post(mapping + "&column=&column=Number&column=Name&column=Email&column=Hired+on")
	acme.post(job + "/confirm")
	acme.Drain()
	if got, want := acme.exported(), []string{"1|Anne|a@example.com|Sales|2024-01-31|1250.5"}; !slices.Equal(got, want) {
		t.Errorf("exported %q, want %q", got, want)
	}
}

func TestPostsFromAnotherSiteAreRefused(t *testing.T) {
	acme := newSite(t).signIn("Acme")
	mapping, job := acme.review("staff.csv", staff)
	for _, v := range []visitor{acme.with("Sec-Fetch-Site", "cross-site"), acme.with("Origin", "http://localhost:9")} {
		for _, target := range []string{"/uploads", mapping, "/exports", job + "/confirm", job + "/cancel", "/sign-in/Globex"} {
			if w := v.do("POST " + target); w.Code != http.StatusForbidden {
				t.Errorf("POST %s with %v: %d", target, v.header, w.Code)
			}
		}
	}
	if w := acme.with("X-Forwarded-For", "192.0.2.1").do("POST /sign-in/Acme"); w.Code != http.StatusForbidden {
		t.Errorf("signing in from another machine: %d", w.Code)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "=1+1<script>"
	acme := newSite(t).signIn("Acme")
	mapping, job := acme.review("../"+text, text+","+header+"x,1,"+text+",a@example.com,2024-01-31\nx,2,"+text+",b@example.com,"+text+"\n")
	for _, page := range []string{"/", mapping, job} {
		if body := acme.do("GET " + page).Body.String(); strings.Contains(body, "<script>") || !strings.Contains(body, "&lt;script&gt;") {
			t.Errorf("%s is\n%s", page, body)
		}
	}
	if failed := acme.do("GET " + job + "/file").Body.String(); strings.Count(failed, `"'`+text+`"`) != 3 {
		t.Errorf("the failed rows are\n%s", failed)
	}
}

func TestFilesThatCannotBeUsedAreExplained(t *testing.T) {
	acme := newSite(t).signIn("Acme")
	if w := acme.send("large.csv", strings.Repeat("x", maxUpload+1)); w.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("a file past the limit: %d", w.Code)
	}
	if w := acme.do("POST /uploads"); w.Code != http.StatusBadRequest {
		t.Errorf("no file: %d", w.Code)
	}
	for content, want := range map[string]string{"": "cannot be read: the file is empty", "Number,Name\n1,Ann\n": "Choose a column for: Email, Hired on"} {
		mapping := acme.send("staff.csv", content).Header().Get("Location")
		acme.see(mapping, want)
		if w := acme.do("POST " + mapping); w.Code != http.StatusUnprocessableEntity {
			t.Errorf("importing %q: %d", content, w.Code)
		}
	}
	_, job := acme.review("long.csv", staff+strings.Repeat("x", 2<<20)+"\n")
	acme.see(job, "It stopped: row 4", "Nothing was changed")
}

func TestAnImportThatNobodyConfirmsChangesNothing(t *testing.T) {
	acme := newSite(t).signIn("Acme")
	_, job := acme.review("staff.csv", staff)
	acme.Advance(49 * time.Hour)
	acme.Drain()
	acme.post(job + "/confirm")
	acme.Drain()
	acme.see(job, "nobody confirmed it within two days", "Nothing was changed")
	acme.see("/", "0 at Acme")
}

func TestACustomerCannotLiftTheOperatorsHold(t *testing.T) {
	acme := newSite(t).signIn("Acme")
	_, job := acme.review("staff.csv", staff)
	must.OK(t, acme.Client.PauseTenant(t.Context(), "Acme"))
	for _, action := range []string{"confirm", "resume", "pause", "resume"} {
		acme.post(job + "/" + action)
		acme.Drain()
	}
	acme.see(job, "on hold")
	acme.see("/", "0 at Acme")

	must.OK(t, acme.Client.ResumeTenant(t.Context(), "Acme"))
	acme.Drain()
	acme.see("/", "1 at Acme")
}

func TestFormsThatAreSentTwiceCountOnce(t *testing.T) {
	acme := newSite(t).signIn("Acme")
	mapping, job := acme.review("staff.csv", staff)
	if again := acme.post(mapping); again != job {
		t.Errorf("the mapping started %s and %s", job, again)
	}
	acme.post(job + "/confirm")
	acme.post(job + "/confirm")
	acme.see(job, "importing", "Waiting for a worker")
	acme.Drain()
	acme.Expect(path.Base(job), worker.Completed, 1, 1)
}
