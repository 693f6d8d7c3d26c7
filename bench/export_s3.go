package main

import (
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/checkpoint/s3"
	"github.com/baton/baton/internal/testkit/s3test"
)

func init() {
	withBaton := func(t *trial, _ *sdk.Client, bucket checkpoint.Bucket, rows int) (time.Duration, error) {
		return exportWithBaton(t, bucket, rows)
	}
	register(comparison{
		name: "export-s3", work: "5 million structs to a gzip CSV file in a local MinIO", unit: "rows/s", target: 3,
		contenders: []contender{{baton, measureS3Export(withBaton)}, {"encoding/csv + gzip + SDK uploader", measureS3Export(exportWithUploader)}},
	})
}

const s3Bucket = "exports"

func measureS3Export(export func(*trial, *sdk.Client, checkpoint.Bucket, int) (time.Duration, error)) func(*trial) (float64, error) {
	return func(t *trial) (float64, error) {
		rows := t.size(5_000_000)
		payslips() // made before the clock starts
		client, err := serveS3(t)
		if err != nil {
			return 0, err
		}
		bucket, err := s3.New(client, "s3://"+s3Bucket)
		if err != nil {
			return 0, err
		}
		took, err := export(t, client, bucket, rows)
		if err != nil {
			return 0, err
		}
		_, err = checkExport(t, bucket, rows)
		return float64(rows) / took.Seconds(), err
	}
}

// serveS3 starts a MinIO with an empty bucket.
func serveS3(t *trial) (*sdk.Client, error) {
	dir, err := t.tempDir()
	if err != nil {
		return nil, err
	}
	minio, err := s3test.StartMinIO(dir)
	if err != nil {
		return nil, err
	}
	t.cleanup(minio.Kill)
	client := s3test.NewClient(minio.URL)
	_, err = client.CreateBucket(t.ctx, &sdk.CreateBucketInput{Bucket: aws.String(s3Bucket)})
	return client, err
}

func exportWithUploader(t *trial, client *sdk.Client, _ checkpoint.Bucket, rows int) (time.Duration, error) {
	return gzipThen(t, rows, func(f *os.File) error {
		_, err := transfermanager.New(client).UploadObject(t.ctx, &transfermanager.UploadObjectInput{
			Bucket: aws.String(s3Bucket), Key: aws.String(exportName), Body: f,
		})
		return err
	})
}
