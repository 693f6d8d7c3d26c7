package s3_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/baton/baton/checkpoint/s3"
)

func ExampleBucket_SignedURL() {
	ctx := context.Background()
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		log.Fatal(err)
	}
	bucket, err := s3.New(awss3.NewFromConfig(cfg), "s3://acme-exports/2025")
	if err != nil {
		log.Fatal(err)
	}
	url, err := bucket.SignedURL(ctx, "staff.csv.zip", s3.Link{SaveAs: "社員名簿.zip", TTL: 30 * time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(url)
}
