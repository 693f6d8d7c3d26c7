package progress_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/alicebob/miniredis/v2"

	"github.com/baton/baton/progress"
	"github.com/baton/baton/worker"
)

// statusHandler serves GET /imports/{id}. Check that the job is the caller's before showing it.
func statusHandler(client *worker.Client) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		report, err := progress.Read(r.Context(), client, r.PathValue("id"))
		switch {
		case errors.Is(err, worker.ErrNotFound):
			http.NotFound(w, r)
		case err != nil:
			http.Error(w, "try again", http.StatusServiceUnavailable)
		default:
			_ = json.NewEncoder(w).Encode(report)
		}
	}
}

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	embedded, err := miniredis.Run()
	check(err)
	defer embedded.Close()
	ctx := context.Background()
	client, err := worker.Connect(ctx, "redis://"+embedded.Addr())
	check(err)
	defer client.Close()

	running, stop := context.WithCancel(ctx)
	w, kind := worker.New(client, worker.Config{}), worker.Define[string]("import")
	kind.Handle(w, func(ctx context.Context, job *worker.Job[string]) error {
		defer stop()
		rows := progress.Rows(job, "rows")
		rows.Done(ctx, 41)
		rows.Fail(ctx, 43, progress.RowError{Column: "email", Value: "nobody", Code: "invalid", Message: "it has no @"})
		return nil
	})
	id, err := kind.Enqueue(ctx, client, "staff.csv")
	check(err)
	check(w.Run(running))

	mux, response := http.NewServeMux(), httptest.NewRecorder()
	mux.Handle("GET /imports/{id}", statusHandler(client))
	mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/imports/"+id, nil))
	fmt.Printf("%.41s…\n", response.Body)
	check(progress.WriteReport(ctx, os.Stdout, client, id))
	// Output:
	// {"state":"completed","done":41,"failed":1…
	// row,column,value,code,message,step
	// 43,email,nobody,invalid,it has no @,rows
}
