// Package stage is the node of a flow, and the contract that every stage type
// keeps, whether it is built in or your own.
//
// Programs that only build flows need [Stage]. To write a stage type from a
// function, see package stages. The rest of this package is the full contract.
//
// # Declaring
//
// A [Type] is a struct of options. Each option is declared once, by tags:
//
//	Path     string `option:"path,required,path" help:"The file to read."`
//	Mode     string `option:"mode" default:"insert" choices:"insert,replace" help:"..."`
//	NoHeader bool   `option:"header,inverted" default:"true" help:"..."`
//
// After the name may stand: required; path, for one that is relative to the
// flow file; program, for one that is so unless it is a bare name; verbatim,
// for an expression or script, in which ${name} is not replaced; nulltext, for
// one where an unquoted NULL is that word; inverted, for a bool that holds the
// opposite of its option; source or target, for one that a file stage takes on
// that side only; and mapping, for a slice of two-field structs such as
// [Pair] that is written as an ordered mapping. An option may be text, a bool,
// a number, a duration, a type with MarshalText and UnmarshalText, a tagged
// struct, or a pointer, slice or map of those. Embedded structs add their
// options. A zero field takes its default, and [Zero] stands for a real 0. By
// the time a type's methods are called, parameters and defaults are filled in.
//
// # Planning
//
// [Type.Plan] learns the schemas that come in and says which go out, and what
// it [Need]s of each input. It is called once by validation, which opens
// nothing, and again when a run starts.
//
// # Running
//
// The engine cuts a source's rows into morsels. One worker takes a morsel
// through every stage that it reaches without waiting for more input, so an
// [Operator] has one [Processor] or [Reader] for each worker, with buffers that
// it reuses. A stage takes its inputs one after another, never at once. When the
// last has ended, a stage that is a [Producer] hands out what it held, as a
// source does.
//
// A [Task] is how a stage emits and rejects rows. The engine converts them to
// the link's schema, keeps their order, routes rejects, finds the file and line
// of a bad row, and turns a panic into an error.
package stage
