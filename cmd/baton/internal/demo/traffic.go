package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/baton/baton/worker"
)

const brokenHost = "hooks.initech.example"

var (
	uploads = []struct {
		upload
		rows int
	}{
		{upload{"acme", "staff.csv"}, 6000},
		{upload{"acme", "contractors.csv"}, 1500},
		{upload{"initech", "new-hires.csv"}, 3500},
	}
	companies = []string{"acme", "globex", "initech"}
	letters   = []string{"welcome", "payslip-ready", "leave-approved", "password-reset"}
)

// writeUploads writes files with a mistake in about one row of a hundred.
func writeUploads(dir string) error {
	for _, u := range uploads {
		file := bytes.NewBufferString("name,email,salary,hired_on\n")
		for i := range u.rows {
			email, salary, hired := fmt.Sprintf("employee%d@%s.example", i, u.Company), fmt.Sprint(40_000+rand.N(60_000)), fmt.Sprintf("2024-%02d-%02d", i%12+1, i%28+1)
			switch i % 311 {
			case 17:
				email = fmt.Sprintf("employee%d.%s.example", i, u.Company)
			case 60:
				salary = "à négocier"
			case 140:
				hired = "2024-02-30"
			}
			fmt.Fprintf(file, "Employee %d,%s,%s,%s\n", i, email, salary, hired)
		}
		if err := os.WriteFile(filepath.Join(dir, u.File), file.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// seed gives every page something to show from the first moment.
func seed(ctx context.Context, c *worker.Client) error {
	var errs []error
	note := func(_ string, err error) { errs = append(errs, err) }
	note(runPayroll.Enqueue(ctx, c, batch{Company: "globex"}))
	note(importStaff.Enqueue(ctx, c, upload{"globex", "transfers.csv"})) // there is no such file
	for i := range 12 {
		note(sendEmail.Enqueue(ctx, c, email{fmt.Sprintf("employee%d@acme.example", i), "review-reminder"}, worker.After(time.Duration(i+1)*time.Hour)))
	}
	for range 3 {
		note(deliver.Enqueue(ctx, c, webhookTo(brokenHost), worker.Tags("initech")))
	}
	return errors.Join(errs...)
}

func webhookTo(host string) webhook {
	return webhook{"https://" + host + "/payroll", "employee.updated", fmt.Sprintf("whsec_%016x", rand.Uint64())}
}

// traffic enqueues jobs until ctx ends.
func traffic(ctx context.Context, c *worker.Client) error {
	const tick = 250 * time.Millisecond
	for n := 0; ; n++ {
		var errs []error
		note := func(_ string, err error) {
			if !errors.As(err, new(*worker.DuplicateError)) {
				errs = append(errs, err)
			}
		}
		every := func(d time.Duration) bool { return n%int(d/tick) == 0 }
		company := companies[rand.N(len(companies))]
		for range rand.N(3) {
			note(sendEmail.Enqueue(ctx, c, email{fmt.Sprintf("employee%d@%s.example", rand.N(5000), company), letters[rand.N(len(letters))]}, worker.Tags(company)))
		}
		if every(time.Second / 2) {
			note(deliver.Enqueue(ctx, c, webhookTo("hooks.acme.example"), worker.Tags("acme")))
		}
		if every(2 * time.Minute) {
			note(deliver.Enqueue(ctx, c, webhookTo(brokenHost), worker.Tags("initech")))
		}
		if every(40 * time.Second) {
			for range 7 {
				note(syncLedger.Enqueue(ctx, c, batch{Company: "acme"}))
			}
			note(payBonuses.Enqueue(ctx, c, batch{Company: "initech"}))
			for _, u := range uploads {
				note(importStaff.Enqueue(ctx, c, u.upload))
			}
		}
		if err := errors.Join(append(errs, sleep(ctx, tick))...); err != nil {
			return err
		}
	}
}
