// Package conformance holds the tests that compare the embedded engine with CPython.
//
// Each file in testdata has snippets, written as in an interactive session, and after each what
// CPython 3.11 printed and returned or raised. The embedded engine must give the same or refuse.
// To add a snippet, write its ">>>" and "..." lines and run the tests with -record.
package conformance
