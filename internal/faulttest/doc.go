// Package faulttest holds the tests of whole runs that go wrong: a failure moved
// through every step, the command killed, runs at once, and input past a limit.
//
// A scenario is an archive in testdata. Its run.yaml reads in/ and writes out/,
// and writes other rows for each value of the parameter edition. A prepare.yaml
// makes its inputs in other formats. Its comment may give a "memory:" in bytes,
// "batch rows:" and, if its runs are costly, a "stride:" between the steps that fail, which
// the flag -thorough overrides.
package faulttest
