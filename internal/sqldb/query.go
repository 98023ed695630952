package sqldb

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/penstock-etl/penstock/stage"
)

var reference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$\$\{|\$\{([^}]*)\}|\{\$([\pL\w]+)\}|\B\$([\pL_][\pL\w]*)\$?`)
})

// ParseQuery finds the values in a query that a user wrote: ${name},
// ${env.NAME} and, as in scripts, {$name} and $name.
func ParseQuery(query string, variables stage.Variables) (Statement, error) {
	var statement Statement
	from := 0
	for _, at := range reference().FindAllStringSubmatchIndex(query, -1) {
		piece := Piece{SQL: query[at[0]:at[1]], Bare: at[6] >= 0}
		name := strings.Trim(piece.SQL, "${ }")
		v, err := lookUp(name, variables)
		switch {
		case piece.SQL == "$${":
			piece.SQL = "${"
		case piece.Bare && (err != nil || strings.HasSuffix(piece.SQL, "$")): // SQL's own dollar sign
		case err != nil:
			return nil, err
		default:
			piece.Value = &v
		}
		if piece.Value != nil || piece.SQL == "${" {
			statement, from = append(statement, Piece{SQL: query[from:at[0]]}, piece), at[1]
		}
	}
	return append(statement, Piece{SQL: query[from:]}), nil
}

// UnsetError says that a query refers to an environment variable that has no value.
type UnsetError string

func (e UnsetError) Error() string {
	return fmt.Sprintf("environment variable %s has no value", string(e))
}

func lookUp(name string, variables stage.Variables) (stage.Variable, error) {
	variable, ok := strings.CutPrefix(name, "env.")
	if !ok {
		return variables.Find(name)
	}
	value, set := os.LookupEnv(variable)
	if !set {
		return stage.Variable{}, UnsetError(variable)
	}
	return *boundText(value).Value, nil
}
