package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/baton/baton/checkpoint"
	"github.com/baton/baton/progress"
)

const (
	rowsFile   = "rows.csv.gz"
	errorsFile = "errors.csv"
)

// upload puts the input in the store, as an application would a customer's file, and returns its title.
func (d *demo) upload(ctx context.Context) (title string, err error) {
	var content io.Reader
	if d.file == "" {
		title, content = "sample.csv", sample()
	} else {
		f, err := os.Open(d.file)
		if err != nil {
			return "", err
		}
		defer f.Close()
		if d.isOutput(f) {
			return "", fmt.Errorf("%s would be overwritten: choose another -out", d.file)
		}
		title, content = filepath.Base(d.file), f
	}
	d.input = d.name + "/in/" + title
	_, err = d.bucket.Write(ctx, d.input, content, checkpoint.WriteOptions{})
	return title, err
}

func (d *demo) isOutput(f *os.File) bool {
	input, err := f.Stat()
	for _, name := range []string{rowsFile, errorsFile} {
		if output, statErr := os.Stat(filepath.Join(d.out, name)); err == nil && statErr == nil && os.SameFile(input, output) {
			return true
		}
	}
	return false
}

// sample makes up 50,000 rows, of which five are malformed.
func sample() io.Reader {
	products := []string{"anchor", `"bolt, 8 mm"`, "café table", `"12"" ruler"`, "提灯", "\"rope,\nby the metre\""}
	random := rand.New(rand.NewPCG(1, 1))
	out := bytes.NewBufferString("order,product,quantity,price\n")
	for order := 1; order <= 50_000; order++ {
		switch order % 20_000 {
		case 4_242:
			fmt.Fprintf(out, "%d,anchor\n", order)
		case 17_017:
			fmt.Fprintf(out, "%d,bolt, 8 mm,3,0.40\n", order)
		default:
			fmt.Fprintf(out, "%d,%s,%d,%.2f\n", order, products[random.IntN(len(products))], 1+random.IntN(20), 100*random.Float64())
		}
	}
	return out
}

// deliver leaves the interrupted job's files in the output directory, and compares them with the reference.
func (d *demo) deliver(ctx context.Context, got, want *pass) error {
	out := checkpoint.Dir(d.out)
	obj, err := d.bucket.Stat(ctx, got.output)
	if err != nil {
		return err
	}
	rows, err := d.bucket.Read(ctx, obj, 0)
	if err != nil {
		return err
	}
	defer rows.Close()
	if _, err := out.Write(ctx, rowsFile, rows, checkpoint.WriteOptions{}); err != nil {
		return err
	}
	var gotErrors, wantErrors bytes.Buffer
	if err := errors.Join(progress.WriteReport(ctx, &gotErrors, d.client, got.id), progress.WriteReport(ctx, &wantErrors, d.client, want.id)); err != nil {
		return err
	}
	if _, err := out.Write(ctx, errorsFile, bytes.NewReader(gotErrors.Bytes()), checkpoint.WriteOptions{}); err != nil {
		return err
	}

	gotRows, gotErr := digest(ctx, out, rowsFile)
	wantRows, wantErr := digest(ctx, d.bucket, want.output)
	status, err := d.client.Status(ctx, got.id)
	if err := errors.Join(gotErr, wantErr, err); err != nil {
		return err
	}
	sameRows := bytes.Equal(gotRows, wantRows) && got.Done == want.Done
	sameErrors := bytes.Equal(gotErrors.Bytes(), wantErrors.Bytes()) && got.Failed == want.Failed

	d.screen.heading("Interruptions: %d. Crashes: %d. Failed attempts: %d.", status.Interruptions, status.Crashes, status.Errors)
	d.screen.verdict(sameRows, filepath.Join(d.out, rowsFile), count(got.Done, "good row"))
	d.screen.verdict(sameErrors, filepath.Join(d.out, errorsFile), count(got.Failed, "malformed row"))
	if !sameRows || !sameErrors {
		return errors.New("the output differs from that of an uninterrupted pass")
	}
	return nil
}

// digest hashes what a gzip file holds. Where the compressed bytes were cut depends on the interruptions.
func digest(ctx context.Context, bucket checkpoint.Bucket, name string) ([]byte, error) {
	obj, err := bucket.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	stored, err := bucket.Read(ctx, obj, 0)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	content, err := gzip.NewReader(stored)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, content)
	return hash.Sum(nil), err
}
