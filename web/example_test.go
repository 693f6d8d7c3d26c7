package web_test

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/web"
	"github.com/baton/baton/worker"
)

func Example() {
	rdb := redis.NewClient(&redis.Options{})
	defer rdb.Close()
	client, err := worker.NewClient(rdb)
	if err != nil {
		log.Fatal(err)
	}
	mux, password := http.NewServeMux(), "from your secret store"

	dashboard, err := web.New(client, web.Config{Auth: web.Password(password), Name: "production"})
	if err != nil {
		log.Fatal(err)
	}
	mux.Handle("/admin/jobs/", dashboard)

	answer := httptest.NewRecorder()
	mux.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/admin/jobs/", nil))
	fmt.Print(answer.Code, " ", answer.Body)
	// Output: 401 The dashboard needs its password.
}

type account struct {
	Email         string
	Staff, OnCall bool
}

// signedIn stands for the application's own sessions.
func signedIn(*http.Request) account { return account{Email: "ada@example.com", Staff: true} }

func ExampleAuth() {
	config := web.Config{Auth: func(r *http.Request) (web.User, error) {
		account := signedIn(r)
		if !account.Staff {
			return web.User{}, errors.New("not staff")
		}
		return web.User{Name: account.Email, ReadOnly: !account.OnCall}, nil
	}}

	fmt.Println(config.Auth(httptest.NewRequest(http.MethodGet, "/", nil)))
	// Output: {ada@example.com true} <nil>
}
