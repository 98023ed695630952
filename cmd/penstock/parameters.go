package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
)

// parameterFlags are the flags of every command that takes a flow.
type parameterFlags struct {
	values    []string
	valueSets []string
}

func (p *parameterFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&p.values, "param", "p", nil, "set a parameter, as `name=value`")
	cmd.Flags().StringArrayVar(&p.valueSets, "value-set", nil, "give the parameters the values of the `set`")
}

func (p *parameterFlags) options() ([]runtime.Option, error) {
	var options []runtime.Option
	for _, name := range p.valueSets {
		options = append(options, runtime.ValueSet(name))
	}
	for _, assignment := range p.values {
		name, value, err := splitAssignment(assignment)
		if err != nil {
			return nil, err
		}
		options = append(options, runtime.Param(name, value))
	}
	return options, nil
}

// load reads a flow file, and returns it with the options that the flags give.
func (p *parameterFlags) load(path string) (*flow.Flow, []runtime.Option, error) {
	options, err := p.options()
	if err != nil {
		return nil, nil, err
	}
	f, err := flow.Load(path)
	return f, options, invalid(err)
}

func splitAssignment(assignment string) (name, value string, err error) {
	name, value, ok := strings.Cut(assignment, "=")
	if !ok {
		return "", "", invalid(fmt.Errorf("-p %s: want name=value", assignment))
	}
	return name, value, nil
}

// loadAny is like load for a file that may hold a job instead of a flow.
func (p *parameterFlags) loadAny(path string) (*flow.Flow, *flow.Job, []runtime.Option, error) {
	options, err := p.options()
	if err != nil {
		return nil, nil, nil, err
	}
	f, job, err := flow.LoadAny(path)
	return f, job, options, invalid(err)
}
