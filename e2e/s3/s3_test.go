//go:build unix

// Package s3_test runs the S3 store against a real MinIO.
package s3_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/s3test"
	"github.com/baton/baton/internal/testkit/s3test/s3cases"
	"github.com/baton/baton/internal/testkit/testenv"
	"github.com/baton/baton/iteration"
)

var full = flag.Bool("full", false, "also export a gigabyte, and thousands of segments")

var (
	minio    *s3test.MinIO
	minioErr error
)

func TestMain(m *testing.M) {
	dir := must.Get(os.MkdirTemp("", "minio"))
	defer os.RemoveAll(dir)
	minio, minioErr = s3test.StartMinIO(dir)
	if minioErr == nil {
		defer minio.Kill()
	}
	m.Run()
}

func start(t testing.TB) *s3test.Server {
	testenv.Check(t, minioErr)
	return s3test.Front(t, minio.Proxy())
}

func TestOnMinIO(t *testing.T) { s3cases.Run(t, start) }

func TestExportStoppedTenTimesDownloadsLittle(t *testing.T) {
	t.Parallel()
	s3cases.StopTenTimes(t, start(t), "f.gz", 11*30)
}

func TestDeployIsExactThroughDeploysAndKillsAndLeavesNothing(t *testing.T) {
	s, dir := start(t).KeepVersions(t), t.TempDir()
	s.Setenv(t)
	rows := []byte("number,name\n")
	for i := range 20_000 {
		rows = fmt.Appendf(rows, "%d,社員 %d\n", i, i*i)
	}
	input := filepath.Join(dir, "staff.csv")
	must.OK(t, os.WriteFile(input, rows, 0o600))

	printed, err := exec.Command("go", "run", "-C", "../..", "./examples/deploy",
		"-store", s.Bucket.URL(), "-deploys", "2", "-kills", "2", "-out", dir, input).CombinedOutput()
	if err != nil || !strings.Contains(string(printed), "Interruptions: 2. Crashes: 2. Failed attempts: 0.") {
		t.Fatalf("%v\n%s", err, printed)
	}
	stored := must.Get(os.ReadFile(filepath.Join(dir, "rows.csv.gz")))
	if got := must.Get(io.ReadAll(must.Get(gzip.NewReader(bytes.NewReader(stored))))); !bytes.Equal(got, rows) {
		t.Errorf("the file has %d bytes that differ from the input's %d", len(got), len(rows))
	}
	s.WantOnly(t)
}

func TestAtFullSize(t *testing.T) {
	if !*full {
		t.Skip("add -full")
	}
	t.Run("GigabyteStoppedTenTimes", func(t *testing.T) { s3cases.StopTenTimes(t, start(t), "f.gz", 4096) })
	t.Run("SlowGigabyteStoppedTenTimes", func(t *testing.T) { s3cases.StopTenTimes(t, start(t), "f.gz", 4096, iteration.CommitEveryUnit()) })
	t.Run("ThousandsOfSegments", func(t *testing.T) { s3cases.ExportSlowly(t, start(t), 5000, 1000) })
}
