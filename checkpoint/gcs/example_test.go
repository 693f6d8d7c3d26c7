package gcs_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"cloud.google.com/go/storage"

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
