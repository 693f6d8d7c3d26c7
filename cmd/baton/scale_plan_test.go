package main

import (
	"strings"
	"testing"
)

func TestScalePlanEndsWithTheCountAlone(t *testing.T) {
	for flags, ending := range map[string]string{
		"--jobs 7500 --mean 300ms --within 30s --slots 1":            "\n75\n",
		"--jobs 7500 --mean 300ms --within 30s --slots 10":           "\n8\n",
		"--jobs 7500 --mean 300ms --within 30s --live 25 --boot 10s": "\n100\n",
		"--jobs 75000 --mean 300ms --within 30s":                     "needs 750 replicas, but --max is 100\n100\n",
		"--jobs 3 --mean 10m --within 30s":                           "\n3\n",
		"--jobs 0 --mean 1s":                                         "\n1\n",
		"--jobs 0 --mean 1s --min 0":                                 "\n0\n",
		"--rate 200 --mean 2s --slots 20":                            "\n20\n",
	} {
		got := baton(t, strings.Fields("scale plan "+flags)...)
		if got.code != 0 || !strings.HasSuffix(got.stdout, ending) {
			t.Errorf("%s: got %+v, want it to end with %q", flags, got, ending)
		}
	}
}

func TestScalePlanNamesABadFlag(t *testing.T) {
	for flags, cause := range map[string]string{
		"--jobs 1 --mean 1s --min 5 --max 2": "--min 5 is above --max 2",
		"--jobs 1 --mean 1s --within 0":      "--within is 0s",
		"--jobs 1 --mean 1s --slots 0":       "--slots is 0",
		"--jobs -1 --mean 1s":                "--jobs is -1",
		"--rate NaN --mean 1s":               "--rate is NaN",
		"--jobs 1":                           "--mean",
		"--mean 1s":                          "--jobs",
	} {
		got := baton(t, strings.Fields("scale plan "+flags)...)
		if got.code != exitUsage || got.stdout != "" || !strings.Contains(got.stderr, cause) {
			t.Errorf("%s: got %+v, want %q", flags, got, cause)
		}
	}
}
