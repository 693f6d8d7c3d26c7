package main

import (
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/iteration"
	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

const (
	maxUpload = 50 << 20
	shownRows = 10
	noHeader  = -1
)

type choice struct{ Value, Label string }

var (
	locales = []choice{
		{"", "Not stated"}, {"en-US", "United States"}, {"en-GB", "United Kingdom"}, {"pt-BR", "Brazil"},
		{"fr", "France"}, {"de", "Germany"}, {"ja", "Japan"}, {"es", "Spain"},
	}
	encodings = []choice{{"", "Unicode"}, {"windows-1252", "Western European"}, {"shift_jis", "Japanese (Shift JIS)"}}
)

// An Upload is a stored file, and how its customer wants it read.
type Upload struct {
	Company  string   `json:"company"`
	ID       string   `json:"id"`
	Name     string   `json:"name"` // only ever shown
	Sheet    string   `json:"sheet,omitzero"`
	Header   int      `json:"header,omitzero"` // its row, noHeader, or 0 to find it
	Locale   string   `json:"locale,omitzero"`
	Encoding string   `json:"encoding,omitzero"`
	Columns  []string `json:"columns,omitzero"` // for each of the file's, the one that it fills
}

// uploadOf reads the form of the mapping page.
func uploadOf(r *http.Request, company string) Upload {
	header, _ := strconv.Atoi(r.FormValue("header"))
	return Upload{
		Company: company, ID: r.PathValue("id"), Name: strings.ToValidUTF8(r.FormValue("name"), "?"),
		Sheet: r.FormValue("sheet"), Header: header,
		Locale: r.FormValue("locale"), Encoding: r.FormValue("encoding"), Columns: r.Form["column"],
	}
}

// URL is the mapping page, with this upload in its form.
func (u Upload) URL() string {
	return "/uploads/" + u.ID + "?" + url.Values{
		"name": {u.Name}, "sheet": {u.Sheet}, "header": {strconv.Itoa(u.Header)},
		"locale": {u.Locale}, "encoding": {u.Encoding}, "column": u.Columns,
	}.Encode()
}

// open is how the pages and the job all read an upload, so that they agree on every cell.
func (p *portal) open(u Upload) *iteration.TableFile[Employee] {
	header := iteration.HeaderRow(u.Header)
	if u.Header == noHeader {
		header = iteration.NoHeader()
	}
	return iteration.Table[Employee](p.files, uploadPath(u.Company, u.ID),
		iteration.Sheet(u.Sheet), header, iteration.Locale(u.Locale), iteration.Encoding(u.Encoding), iteration.Mapping(u.Columns),
		iteration.MaxColumns(200), iteration.MaxSharedStrings(64<<20), iteration.Translate(progress.Translation{Message: advice}))
}

// advice speaks of the page's controls where Baton's message would name an option.
func advice(e progress.RowError) string {
	switch e.Code {
	case "ambiguous_date", "ambiguous_number":
		return strconv.Quote(e.Value) + " can be read in two ways: choose the file's country"
	case "ambiguous_date.century", "ambiguous_date.year_first":
		return strconv.Quote(e.Value) + " needs its year in full"
	case "encoding":
		return "the text cannot be read: choose the file's encoding"
	}
	return ""
}

func (p *portal) receive(w http.ResponseWriter, r *http.Request, company string) (err error) {
	u := Upload{Company: company, ID: rand.Text()}
	u.Name, err = checkpoint.Receive(w, r, p.files, uploadPath(company, u.ID), maxUpload)
	if err != nil {
		return err
	}
	return redirect(w, r, u.URL())
}

func (p *portal) showMapping(w http.ResponseWriter, r *http.Request, company string) error {
	u := uploadOf(r, company)
	file := p.open(u)
	sheets, _ := file.Sheets(r.Context()) // the preview fails for the same causes
	preview, err := file.Preview(r.Context(), shownRows)
	if err != nil && !errors.Is(err, iteration.ErrBadFile) {
		return err
	}
	return render(w, http.StatusOK, "mapping", view{
		"Company": company, "Upload": u, "Sheets": sheets, "Preview": preview, "Problem": iteration.FileProblem(err),
		"Locales": locales, "Encodings": encodings,
	})
}

func (p *portal) startImport(w http.ResponseWriter, r *http.Request, company string) error {
	r.Body = http.MaxBytesReader(w, r.Body, 16<<10)
	if err := r.ParseForm(); err != nil {
		return errBadForm
	}
	u := uploadOf(r, company)
	if _, err := p.open(u).Header(r.Context()); err != nil {
		return err
	}
	id, err := Import.Enqueue(r.Context(), p.client, u)
	return started(w, r, id, err)
}

func (p *portal) startExport(w http.ResponseWriter, r *http.Request, company string) error {
	id, err := Export.Enqueue(r.Context(), p.client, Staff{company})
	return started(w, r, id, err)
}

// started leads to the page of a job that was enqueued, now or before.
func started(w http.ResponseWriter, r *http.Request, id string, err error) error {
	if _, before := errors.AsType[*worker.DuplicateError](err); err != nil && !before {
		return err
	}
	return redirect(w, r, "/jobs/"+id)
}
