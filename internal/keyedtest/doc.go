// Package keyedtest holds the tests that run whole flows of keyed stages: against
// SQLite, against written-out cases, and at settings that make them spill.
package keyedtest
