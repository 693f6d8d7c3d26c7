package gcs_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log"
	"net/http"
	"strings"
	"time"

	"cloud.google.com/go/storage"
	"google.golang.org/api/option"

	"github.com/baton/baton/checkpoint/gcs"
)

func ExampleBucket_SignedURL() {
	client, err := storage.NewClient(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	bucket, err := gcs.New(client, "gs://acme-exports/2025")
	if err != nil {
		log.Fatal(err)
	}
	url, err := bucket.SignedURL("staff.csv.zip", gcs.Link{SaveAs: "社員名簿.zip", TTL: time.Hour})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(url)
}

// With a service account's key, signing calls no server.
func ExampleLink() {
	key, err := rsa.GenerateKey(rand.Reader, 2048) // stands for the account's
	if err != nil {
		log.Fatal(err)
	}
	client, err := storage.NewClient(context.Background(), option.WithoutAuthentication(), option.WithHTTPClient(new(http.Client)))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	bucket, err := gcs.New(client, "gs://acme-exports/2025")
	if err != nil {
		log.Fatal(err)
	}
	url, err := bucket.SignedURL("staff.csv.zip", gcs.Link{
		GoogleAccessID: "exports@acme.example",
		PrivateKey:     pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
	})
	if err != nil {
		log.Fatal(err)
	}
	address, _, _ := strings.Cut(url, "?")
	fmt.Println(address)
	// Output: https://storage.googleapis.com/acme-exports/2025/staff.csv.zip
}
