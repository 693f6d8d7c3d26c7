package redisurl

import (
	"strings"
	"testing"
)

// These tests only parse: nothing is dialled.

func TestHostsGetTheirTopologysPort(t *testing.T) {
	for text, want := range map[string]string{
		"redis://a":                            "a:6379",
		"REDISS://u:p@ss@a:1/2":                "a:1",
		"redis+cluster://u:p,q@a, b:2,[::1]":   "a:6379 b:2 [::1]:6379",
		"rediss+sentinel://a,[::1]:2/mymaster": "a:26379 [::1]:2",
	} {
		target, err := parse(text)
		if err != nil || strings.Join(target.hosts, " ") != want {
			t.Errorf("%s: got %+v, %v; want %s", text, target, err, want)
		}
	}
}

func TestBadURLIsExplainedWithoutItsPassword(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "it is empty",
		"u:hunter2@a:1":                       "must start with",
		"redis+ring://u:hunter2@a":            "must start with",
		"unix+cluster:///a":                   "must start with",
		"redis://u:hunter2":                   "percent-encode",
		"redis://u:hunter2/x@a":               "percent-encode",
		"redis://u:12/hunter2@a":              "percent-encode",
		"redis://u:12?hunter2@a":              "percent-encode",
		"redis://u:12#hunter2@a":              "percent-encode",
		"redis://u:%hunter2@a":                "percent-encode",
		"redis://u:hunter2 @a":                "percent-encode",
		"redis://u:hunter2@a,b":               "several hosts",
		"redis://u:hunter2@a/first":           "database",
		"redis://u:hunter2@a?colour=red":      "colour",
		"redis://u:hunter2@a?tls_ca_file=x":   "rediss",
		"rediss://u:hunter2@a?tls_ca_file=x":  "tls_ca_file",
		"rediss://u:hunter2@a?tls_key_file=x": "tls_cert_file",
		"redis+cluster://u:hunter2@a,":        "host is missing",
		"redis+cluster://u:hunter2@a/1":       "database 0",
		"redis+sentinel://u:hunter2@a":        "mymaster",

		"redis+sentinel://u:hunter2@a/m?replica_only=true": "replicas",
		"redis+sentinel://a/m?sentinel_password=x&hunter2": "percent-encode",
	} {
		_, _, err := Open(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q and no password", text, err, want)
		}
	}
}

func FuzzParseNeverTakesAPasswordForAHost(f *testing.F) {
	f.Add("redis+cluster", "1/", ",b@")
	f.Fuzz(func(t *testing.T, scheme, before, after string) {
		target, err := parse(scheme + "://u:" + before + "hunter2" + after + "@host")
		if err == nil && strings.Contains(strings.Join(target.hosts, "")+target.Path, "hunter2") || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %+v, %v", target, err)
		}
	})
}
