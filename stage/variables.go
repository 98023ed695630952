package stage

import (
	"errors"
	"strings"

	"github.com/penstock-etl/penstock/batch"
	"github.com/penstock-etl/penstock/internal/mistake"
	"github.com/penstock-etl/penstock/schema"
)

// Variable is a parameter of a flow, or a variable of a job, with its value.
type Variable struct {
	// Field gives the name and the type. It is always nullable.
	Field *schema.Field
	// Value has one row. During validation it may be NULL though a run will set it.
	Value *batch.Column
}

// Variables are those that a stage's expressions and scripts can use.
type Variables []Variable

// Find returns the named variable. Names ignore letter case.
func (variables Variables) Find(name string) (Variable, error) {
	var names []string
	for _, v := range variables {
		if strings.EqualFold(v.Field.Name, name) {
			return v, nil
		}
		names = append(names, v.Field.Name)
	}
	return Variable{}, errors.New(mistake.Unknown("parameter", name, names))
}
