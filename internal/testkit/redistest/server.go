package redistest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/internal/testkit/testenv"
)

const host = "127.0.0.1"

// A Server is a redis-server process with its own loopback port and directory.
type Server struct {
	port  string
	dir   string
	args  []string
	ready string // what the server logs once it listens
	proc  *testenv.Process
}

// Start starts a server, which the caller must Close. Args are further command-line settings, such
// as "--appendonly", "yes"; without them it keeps nothing on disk. If there is no program to run,
// the error wraps [testenv.ErrNotInstalled].
func Start(args ...string) (*Server, error) {
	return start("", "Ready to accept connections", slices.Concat([]string{"--save", ""}, args))
}

func start(config, ready string, args []string) (_ *Server, err error) {
	s := &Server{args: args, ready: ready}
	if s.dir, err = os.MkdirTemp("", "redistest"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if err := os.WriteFile(s.configFile(), []byte(config), 0o600); err != nil {
		return nil, err
	}
	if s.port, err = testenv.FreePort(); err != nil {
		return nil, err
	}
	if err := s.Restart(); err != nil {
		return nil, err
	}
	return s, nil
}

func program() (string, error) {
	named := os.Getenv("BATON_TEST_REDIS_SERVER")
	path, err := exec.LookPath(cmp.Or(named, "redis-server"))
	if err != nil && named == "" {
		return "", fmt.Errorf("redis-server is %w", testenv.ErrNotInstalled)
	}
	return path, err
}

func (s *Server) configFile() string { return filepath.Join(s.dir, "redis.conf") }

// Addr returns the server's host and port.
func (s *Server) Addr() string { return host + ":" + s.port }

// URL returns the server's redis:// URL.
func (s *Server) URL() string { return "redis://" + s.Addr() }

// PID returns the ID of the server's latest process.
func (s *Server) PID() int { return s.proc.PID() }

// Stop shuts the server down in good order, saving what it is set to save.
func (s *Server) Stop() {
	if s.proc != nil {
		s.proc.Stop(syscall.SIGTERM)
	}
}

// Kill ends the server as a crash would.
func (s *Server) Kill() {
	if s.proc != nil {
		s.proc.Kill()
	}
}

// Restart starts the server again on the same port and directory, after stopping it if it runs.
func (s *Server) Restart() error {
	s.Stop()
	path, err := program()
	if err != nil {
		return err
	}
	args := []string{s.configFile(), "--bind", host, "--port", s.port, "--dir", s.dir}
	if tlsFile(s.args) != "" {
		args = append(args, "--port", "0", "--tls-port", s.port)
	}
	proc, err := testenv.Start(exec.Command(path, append(args, s.args...)...), s.ready)
	if err != nil {
		return err
	}
	s.proc = proc
	return nil
}

// Close kills the server and removes its files.
func (s *Server) Close() {
	s.Kill()
	_ = os.RemoveAll(s.dir) // at worst a temporary directory stays
}

func (s *Server) dial() *redis.Client {
	return redis.NewClient(&redis.Options{Addr: s.Addr(), TLSConfig: s.tlsConfig()})
}
