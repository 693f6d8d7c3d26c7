//go:build nopeers

package main

// With no work, a contender is left out.
var importWithExcelize, exportWithExcelize workbookWork
