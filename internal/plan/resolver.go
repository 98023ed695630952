package plan

import (
	"reflect"

	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/internal/secret"
	"github.com/penstock-etl/penstock/stage"
)

// Settings are what one run says about a flow.
type Settings struct {
	// Values, given as text or Go values, come before all others.
	Values map[string]any
	// ValueSets come next, later ones first.
	ValueSets []string
	// Inherited are a job's variables. They set the parameters of the same name.
	Inherited stage.Variables
	// InheritedIn is the job's folder, where a relative path among them or the Values starts.
	InheritedIn string
	// Secrets are the job's.
	Secrets secret.List
	// Datastores replace or add to those that the flow declares.
	Datastores map[string]stage.Datastore
	// Replace, if set, may return a type that takes a stage's place and options.
	// A target is a stage with no outputs.
	Replace func(name string, isTarget bool) stage.Type
	// Incomplete lets options refer to parameters that have no value yet, as
	// when a flow is validated apart from any run.
	Incomplete bool
}

// Resolver is embedded in a flow under an unexported name, so that the engine
// can have the flow's graph without that being part of the public API.
type Resolver struct{ resolve func(Settings) *Graph }

// NewResolver wraps a flow's own resolving function.
func NewResolver(resolve func(Settings) *Graph) Resolver { return Resolver{resolve} }

func (r *Resolver) resolver() *Resolver { return r }

// Resolvable is a flow.
type Resolvable interface{ resolver() *Resolver }

// Resolve returns a new graph of the flow, with the mistakes found so far.
func Resolve(flow Resolvable, settings Settings) *Graph {
	if reflect.ValueOf(flow).IsNil() || flow.resolver().resolve == nil {
		return &Graph{Mistakes: mistake.List{{At: mistake.Caller(), Message: "want a flow that flow.New or flow.Load has made"}}}
	}
	return flow.resolver().resolve(settings)
}
