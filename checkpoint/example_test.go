package checkpoint_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"os"
	"strings"

	"github.com/baton/baton/checkpoint"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "store")
	defer os.RemoveAll(dir)

	bucket, err := checkpoint.Open(ctx, dir) // or "gs://bucket/prefix"
	if err != nil {
		log.Fatal(err)
	}
	obj, err := bucket.Write(ctx, "uploads/staff.csv", strings.NewReader("name\nAda\n"), checkpoint.WriteOptions{})
	if err != nil {
		log.Fatal(err)
	}
	r, err := bucket.Read(ctx, obj, 5)
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	rest, _ := io.ReadAll(r)
	fmt.Printf("%s", rest)
	// Output: Ada
}

func ExampleServe() {
	bucket := checkpoint.Dir("/var/lib/exports")

	http.HandleFunc("GET /exports/staff", func(w http.ResponseWriter, r *http.Request) {
		// Check here that the user may have this file.
		if err := checkpoint.Serve(w, r, bucket, "acme/staff.csv.zip", "社員名簿.zip"); err != nil {
			slog.Error("download failed", "error", err)
		}
	})
}
