package workbooks

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/internal/testkit/testenv"
)

// workerVariable makes the test binary a worker, with a Redis URL and a directory as its arguments.
const workerVariable = "BATON_WORKBOOKS_WORKER"

func TestMain(m *testing.M) {
	if os.Getenv(workerVariable) == "" {
		os.Exit(m.Run())
	}
	if err := work(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// convert has LibreOffice open a file and save it in a format such as "xlsx". It returns the new file.
func convert(t *testing.T, file, format string) string {
	t.Helper()
	program, err := exec.LookPath("soffice")
	if err != nil {
		testenv.Skip(t, "LibreOffice (soffice) is not installed")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	dir := t.TempDir()
	cmd := exec.CommandContext(ctx, program, "-env:UserInstallation=file://"+filepath.ToSlash(t.TempDir()),
		"--headless", "--convert-to", format, "--outdir", dir, file)
	cmd.Env = append(os.Environ(), "LC_ALL=C.UTF-8")
	cmd.WaitDelay = time.Second
	output, err := cmd.CombinedOutput()
	ending, _, _ := strings.Cut(format, ":")
	saved, _ := filepath.Glob(filepath.Join(dir, "*."+ending))
	if err != nil || len(saved) != 1 {
		t.Fatalf("LibreOffice saved %v: %v\n%s", saved, err, output)
	}
	return saved[0]
}
