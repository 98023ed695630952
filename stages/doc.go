// Package stages holds the built-in stage types, and the means to make your own
// from a function, a slice or an Arrow reader.
//
// Each type is a struct of options that a flow's Add takes, and is registered
// under the name that AddStage and flow files use. All of them keep the public
// contract of package stage. Connectors with heavy dependencies are
// sub-packages, which register themselves when a program imports them.
package stages
