package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	oldestRedis  = 7
	probeTimeout = 2 * time.Second
)

// A Trial is one thing that Baton needs of Redis, and what came of trying it.
type Trial struct {
	Subject string
	Found   string // what works; empty if it does not, or if Redis did not say
	Lack    error  // what is missing, and the setting that mends it
}

// Probe tries the version, a script with its keys and Pub/Sub, all at once. Only a refusal counts as a
// lack: a Redis that is down or slow has none.
func (k *Keyspace) Probe(ctx context.Context) []Trial {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	p := k.partitions[max(slices.IndexFunc(k.partitions, func(p *Partition) bool { return p.opened.Load() }), 0)]
	trials := []Trial{{Subject: "version"}, {Subject: "scripts"}, {Subject: "pub/sub"}}
	var trying sync.WaitGroup
	for i, try := range []func(context.Context) (string, error){p.tryVersion, p.tryScript, p.trySubscribing} {
		trying.Go(func() { trials[i].Found, trials[i].Lack = try(ctx) })
	}
	trying.Wait()
	return trials
}

// Lacks returns all that [Keyspace.Probe] finds missing, or nil.
func (k *Keyspace) Lacks(ctx context.Context) (lacks error) {
	for _, trial := range k.Probe(ctx) {
		lacks = errors.Join(lacks, trial.Lack)
	}
	return lacks
}

func (p *Partition) tryVersion(ctx context.Context) (found string, lack error) {
	primary, err := p.primary(ctx)
	if err != nil {
		return "", nil //nolint:nilerr // it is down
	}
	version := describe(ctx, primary).Version
	digits, _, _ := strings.Cut(version, ".")
	major, err := strconv.Atoi(digits)
	if err != nil {
		return "", nil //nolint:nilerr // it does not say
	}
	if major < oldestRedis {
		return "", fmt.Errorf("it is Redis %s, and Baton needs %d.0 or later, or Valkey: upgrade it, or choose a plan that has one of those", version, oldestRedis)
	}
	return "it is " + version, nil
}

// A need is one rule of an ACL, and the commands that scripts run under it.
type need struct {
	Rule     string
	Commands []string // each with the arguments that it must have; "key" and "channel" stand for Baton's
}

type probeRequest struct{ Needs []need }

type probeReply struct {
	Undeclared string // the error for a key that the script did not declare
	Denied     []string
}

var probeScript = New[probeRequest, probeReply](Lua, "probe.lua")

func (p *Partition) needs() []need {
	return []need{
		{"+@hash", []string{
			"HDEL key f", "HEXISTS key f", "HGET key f", "HINCRBY key f 1", "HKEYS key", "HLEN key", "HMGET key f",
			"HRANDFIELD key", "HSCAN key 0", "HSET key f v", "HSETNX key f v", "HSTRLEN key f",
		}},
		{"+@list", []string{
			"LINSERT key AFTER v v", "LPUSH key v", "LRANGE key 0 0", "LREM key 0 v", "LSET key 0 v", "LTRIM key 0 0", "RPOP key", "RPUSH key v",
		}},
		{"+@set", []string{"SADD key m", "SCARD key", "SISMEMBER key m", "SMEMBERS key", "SPOP key", "SRANDMEMBER key", "SREM key m"}},
		{"+@sortedset", []string{
			"ZADD key 0 m", "ZCARD key", "ZCOUNT key 0 0", "ZMSCORE key m", "ZPOPMIN key", "ZRANDMEMBER key", "ZRANGE key 0 0",
			"ZRANGEBYLEX key - +", "ZRANGEBYSCORE key 0 0", "ZREM key m", "ZREMRANGEBYRANK key 0 0", "ZREMRANGEBYSCORE key 0 0",
			"ZREVRANGE key 0 0", "ZSCORE key m",
		}},
		{"+@stream", []string{"XADD key * f v", "XDEL key 0", "XLEN key", "XRANGE key - +", "XREVRANGE key + -", "XTRIM key MAXLEN 0"}},
		{"+@string", []string{"GET key", "SET key v"}},
		{"+del", []string{"DEL key"}},
		{"+unlink", []string{"UNLINK key"}},
		{"+exists", []string{"EXISTS key"}},
		{"+eval", []string{"EVAL return 0"}},
		{"+time", []string{"TIME"}},
		{"+publish " + p.rule("&"), []string{"PUBLISH channel m"}},
	}
}

// rule returns the ACL's pattern for the keyspace: of its keys after ~, and of its channels after &.
func (p *Partition) rule(sort string) string { return sort + "{" + p.keyspace.Prefix + ":*" }

func (p *Partition) tryScript(ctx context.Context) (found string, lack error) {
	reply, err := probeScript.call(ctx, p, &probeRequest{p.needs()}, (*Partition).send)
	switch {
	case strings.HasPrefix(deniedCommand(err), "eval"):
		return "", notAllowed("run scripts", "+eval +evalsha")
	case deniedCommand(err) != "": // such as SELECT, which comes first on each connection
		return "", notAllowed("connect as its URL asks", "+"+deniedCommand(err))
	case redis.IsPermissionError(err):
		return "", notAllowed("use Baton's keys", p.rule("~"))
	case isUnknownCommand(err):
		return "", errors.New("it runs no scripts: enable EVAL and EVALSHA or, if it is a Sentinel, start the URL with redis+sentinel://")
	case strings.Contains(fmt.Sprint(err, reply.Undeclared), "undeclared"):
		return "", errors.New("it lets a script use only the keys that it declares: start Dragonfly with --default_lua_flags=allow-undeclared-keys")
	case err != nil:
		return "", nil
	case len(reply.Denied) > 0:
		return "", notAllowed("run some of Baton's commands", strings.Join(reply.Denied, " "))
	case strings.Contains(reply.Undeclared, "key") && !strings.Contains(reply.Undeclared, "slot"):
		return "", notAllowed("use all of Baton's keys", p.rule("~"))
	}
	return "they run, and may use all of Baton's keys and commands", nil
}

func (p *Partition) trySubscribing(ctx context.Context) (found string, lack error) {
	subscription := p.Redis.Subscribe(ctx, p.Key("signals"))
	defer subscription.Close()
	_, err := subscription.Receive(ctx)
	switch command := deniedCommand(err); {
	case command != "" && command != "subscribe":
		return "", nil // tryScript names it
	case redis.IsPermissionError(err):
		return "", notAllowed("listen for new jobs", "+subscribe "+p.rule("&"))
	case isUnknownCommand(err):
		return "", errors.New("it has no Pub/Sub, by which workers hear of new jobs: enable SUBSCRIBE and PUBLISH")
	case err != nil:
		return "", nil
	}
	return "workers can listen for new jobs", nil
}

func notAllowed(what, rules string) error {
	return fmt.Errorf("the user may not %s: add %s to its ACL", what, rules)
}

var quotedCommand = regexp.MustCompile(`NOPERM .*'([a-z|]+)' command`)

// deniedCommand returns the command that an ACL has refused, if that is what err reports.
func deniedCommand(err error) string {
	if found := quotedCommand.FindStringSubmatch(fmt.Sprint(err)); found != nil {
		return found[1]
	}
	return ""
}

func isUnknownCommand(err error) bool { return redis.HasErrorPrefix(err, "unknown command") }

// explained returns what Redis lacks in place of a refusal that this may have caused.
func (k *Keyspace) explained(ctx context.Context, err error) error {
	if _, refused := errors.AsType[redis.Error](err); !refused || redis.IsAuthError(err) {
		return err
	}
	switch {
	case redis.IsReadOnlyError(err):
		return errors.New("it is a replica, which takes no writes: give the primary's endpoint")
	case redis.IsNoReplicasError(err):
		return errors.New("it takes no writes while it has fewer replicas than min-replicas-to-write: start them, or lower that")
	}
	return cmp.Or(k.Lacks(ctx), err)
}
