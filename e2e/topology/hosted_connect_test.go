package topology

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/redis/go-redis/v9"

	"github.com/baton/baton/admin"
	"github.com/baton/baton/internal/testkit/must"
	"github.com/baton/baton/internal/testkit/redistest"
	"github.com/baton/baton/worker"
)

// wantLack checks that Connect and the doctor both name a remedy, and that neither shows a script's error.
func wantLack(t *testing.T, url, remedy string) {
	t.Helper()
	tells := func(message string) bool {
		return strings.Contains(message, remedy) && !strings.Contains(message, ".lua") && !strings.Contains(message, "NOPERM") && !strings.Contains(message, "ERR")
	}
	if _, err := worker.Connect(t.Context(), url); err == nil || !tells(err.Error()) {
		t.Errorf("Connect: got %v, want %q", err, remedy)
	}
	rdb := redis.NewClient(must.Get(redis.ParseURL(url)))
	defer rdb.Close()
	findings, err := admin.New(must.Get(worker.NewClient(rdb))).Check(t.Context())
	if !slices.ContainsFunc(findings, func(f admin.Finding) bool { return f.Verdict == admin.Problem && tells(f.Message) }) {
		t.Errorf("Check: got %v, %v, want %q", findings, err, remedy)
	}
}

// user gives a server a user with the manual's rights and then some changes, and returns its URL.
func user(t *testing.T, s *redistest.Server, changes string) string {
	t.Helper()
	args := []any{"ACL", "SETUSER", "baton", "reset", "resetchannels", "on", ">secret"}
	for rule := range strings.FieldsSeq(redistest.LeastRights + " " + changes) {
		args = append(args, rule)
	}
	must.OK(t, s.Call(args...).Err())
	return "redis://baton:secret@" + s.Addr()
}

func TestAUserIsToldTheRuleThatItLacks(t *testing.T) {
	t.Parallel()
	s := redistest.Real(t)
	for changes, remedy := range map[string]string{
		"-eval -evalsha":                        "add +eval +evalsha to",
		"-eval":                                 "+eval",
		"resetkeys ~other:*":                    "add ~{baton:* to",
		"resetkeys ~{baton:0}: ~{baton:0}:meta": "add ~{baton:* to",
		"-subscribe":                            "add +subscribe &{baton:* to",
		"-publish":                              "add +publish &{baton:* to",
		"resetchannels":                         "&{baton:*",
		"-@hash":                                "add +@hash to",
		"-@stream -time":                        "add +@stream +time to",
		"-@list -@set -@sortedset -@string -exists": "add +@list +@set +@sortedset +@string +exists to",
		"-hsetnx -xtrim": "add +@hash +@stream to",
		"-del -unlink":   "add +del +unlink to",
	} {
		t.Run(changes, func(t *testing.T) { wantLack(t, user(t, s, changes), remedy) })
	}
}

func TestAUserThatMayNotSelectItsDatabaseIsToldOnlyThat(t *testing.T) {
	t.Parallel()
	_, err := worker.Connect(t.Context(), user(t, redistest.Real(t), "-select")+"/1")
	if err == nil || !strings.HasSuffix(err.Error(), "add +select to its ACL") {
		t.Error(err)
	}
}

func TestTheWrongEndpointOrSchemeIsNamed(t *testing.T) {
	t.Parallel()
	tls, _ := redistest.TLS(t)
	plain, replica := redistest.Real(t), redistest.Real(t)
	host, port, _ := strings.Cut(plain.Addr(), ":")
	must.OK(t, replica.Call("REPLICAOF", host, port).Err())
	must.OK(t, plain.Call("CONFIG", "SET", "min-replicas-to-write", 2).Err())
	for url, remedy := range map[string]string{
		replica.URL():                     "give the primary's endpoint",
		plain.URL():                       "min-replicas-to-write",
		"redis+cluster://" + plain.Addr(): "take +cluster out",
		"redis://" + redistest.Real(t, tls...).Addr(): "start the URL with rediss",
	} {
		if _, err := worker.Connect(t.Context(), url); err == nil || !strings.Contains(err.Error(), remedy) || strings.Contains(err.Error(), "script") {
			t.Errorf("got %v, want %q", err, remedy)
		}
	}
}

func TestAUserThatMayNotAskTheVersionConnects(t *testing.T) {
	t.Parallel()
	c, err := worker.Connect(t.Context(), user(t, redistest.Real(t), "-info"))
	must.OK(t, err)
	must.OK(t, c.Close())
}

func TestAServerIsToldTheCommandThatItLacks(t *testing.T) {
	t.Parallel()
	wantLack(t, redistest.Real(t, "--rename-command", "EVALSHA", "").URL(), "enable EVAL and EVALSHA")
	wantLack(t, redistest.Real(t, "--rename-command", "SUBSCRIBE", "").URL(), "enable SUBSCRIBE and PUBLISH")
}

// answering returns the URL of an embedded server that has its own answer to one command.
func answering(t *testing.T, command string, answer func(*server.Peer)) string {
	m := miniredis.RunT(t)
	m.Server().SetPreHook(func(peer *server.Peer, name string, _ ...string) bool {
		if name == command {
			answer(peer)
		}
		return name == command
	})
	return "redis://" + m.Addr()
}

func TestAServerThatWantsKeysDeclaredIsToldItsFlag(t *testing.T) {
	t.Parallel()
	url := answering(t, "EVALSHA", func(p *server.Peer) { p.WriteError("ERR script tried accessing undeclared key") })
	wantLack(t, url, "--default_lua_flags=allow-undeclared-keys")
}

func TestAnOldVersionIsRefused(t *testing.T) {
	t.Parallel()
	wantLack(t, answering(t, "INFO", func(p *server.Peer) { p.WriteBulk("redis_version:6.0.14\r\n") }), "it is Redis 6.0.14, and Baton needs 7.0")
}

func TestARealRedis6IsRefused(t *testing.T) {
	program := os.Getenv("BATON_TEST_REDIS6_SERVER")
	if program == "" {
		t.Skip("BATON_TEST_REDIS6_SERVER names no redis-server of version 6")
	}
	t.Setenv("BATON_TEST_REDIS_SERVER", program)
	wantLack(t, redistest.Real(t).URL(), "Baton needs 7.0")
}

func TestASelfSignedCertificateNeedsSkipVerify(t *testing.T) {
	t.Parallel()
	tls, _ := redistest.TLS(t)
	url := "rediss://" + redistest.Real(t, append(tls, "--tls-auth-clients", "no")...).Addr()
	if _, err := worker.Connect(t.Context(), url); err == nil || !strings.Contains(err.Error(), "certificate") {
		t.Error(err)
	}
	c, err := worker.Connect(t.Context(), url+"?skip_verify=true")
	must.OK(t, err)
	must.OK(t, c.Close())
}
