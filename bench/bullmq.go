package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/internal/testkit/testenv"
)

var bullmqSystem = system{
	name:    "bullmq",
	serve:   serveRedis,
	connect: connectBullMQ,
	holder:  func(addr string) *exec.Cmd { return node("hold", addr) },
}

var npmPackages = []string{"bullmq@6.7.6", "ioredis@6.1.0"}

//go:embed bullmq.js
var bullmqScript string

// installBullMQ returns a directory in the user's cache that holds npmPackages.
var installBullMQ = sync.OnceValues(func() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "baton-bench", strings.Join(npmPackages, "_"))
	done := filepath.Join(dir, "installed")
	if _, err := os.Stat(done); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	install := exec.Command("npm", append([]string{"install", "--prefix", dir, "--no-audit", "--ignore-scripts"}, npmPackages...)...)
	if out, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("BullMQ is %w: npm: %w %s", testenv.ErrNotInstalled, err, out)
	}
	return dir, os.WriteFile(done, nil, 0o644)
})

func node(args ...string) *exec.Cmd {
	cmd := exec.Command("node", append([]string{"-"}, args...)...)
	cmd.Stdin = strings.NewReader(bullmqScript)
	if cmd.Err != nil {
		cmd.Err = fmt.Errorf("node is %w", testenv.ErrNotInstalled)
		return cmd
	}
	cmd.Dir, cmd.Err = installBullMQ()
	return cmd
}

// bullmqDriver is the URL at which bullmq.js does a driver's work.
type bullmqDriver string

func connectBullMQ(t *trial, addr string) (driver, error) {
	port, err := testenv.FreePort()
	if err != nil {
		return nil, err
	}
	_, err = t.start(node("drive", addr, port), "listening\n")
	return bullmqDriver("http://127.0.0.1:" + port), err
}

func (d bullmqDriver) enqueue(ctx context.Context, l load) (took time.Duration, err error) {
	err = d.call(ctx, "/enqueue", l, &took)
	return took, err
}

func (d bullmqDriver) drain(ctx context.Context, l load) (took time.Duration, err error) {
	err = d.call(ctx, "/drain", l, &took)
	return took, err
}

func (d bullmqDriver) pickup(ctx context.Context, l load) (waits []time.Duration, err error) {
	err = d.call(ctx, "/pickup", l, &waits)
	return waits, err
}

func (d bullmqDriver) call(ctx context.Context, path string, l load, result any) error {
	body, err := json.Marshal(l)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, string(d)+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if body, err = io.ReadAll(resp.Body); err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("bullmq.js: %s", body)
	}
	return json.Unmarshal(body, result)
}
