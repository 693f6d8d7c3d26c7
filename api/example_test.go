package api_test

import (
	"log"
	"net/http"
	"os"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/api"
	"github.com/baton/baton/worker"
)

type ImportArgs struct {
	Company string `json:"company"`
	Rows    int64  `json:"rows"`
}

var Import = worker.Define[ImportArgs]("employees.import", worker.AllowAPI())

func ExampleNew() {
	client, err := worker.NewClient(redis.NewClient(&redis.Options{}))
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()

	handler, err := api.New(client, api.Config{Tokens: []string{os.Getenv("BATON_API_TOKEN")}})
	if err != nil {
		log.Fatal(err)
	}
	mux.Handle("/api/", http.StripPrefix("/api", handler))
}
