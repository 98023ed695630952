// Package all registers every stage type, for a program that runs flow files it
// does not know in advance. It links all connectors and their dependencies.
package all
