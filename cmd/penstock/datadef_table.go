package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/penstock-etl/penstock/datadef"
	"github.com/penstock-etl/penstock/stages/database"
)

func definitionOfTable(folder *definitionFolder) *cobra.Command {
	cmd := &cobra.Command{
		Use: "table URL TABLE", Short: "Make a definition of a database's table", Args: cobra.ExactArgs(2),
		Example: "  penstock datadef table sqlite:store.db orders\n  penstock datadef table \"$WAREHOUSE_URL\" sales.orders --save",
	}
	return folder.making(cmd, "the table's", func(args []string) (*datadef.Definition, error) {
		return database.Describe(cmd.Context(), args[0], args[1])
	})
}

func definitionAsDDL(folder *definitionFolder) *cobra.Command {
	var dialect, table string
	cmd := &cobra.Command{
		Use: "ddl NAME|FILE", Short: "Print the CREATE TABLE statement for a definition", Args: cobra.ExactArgs(1),
		Example: "  penstock datadef ddl orders.yaml --dialect postgres",
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := folder.get(args[0])
			if err != nil {
				return invalid(err)
			}
			d.Name = cmp.Or(table, d.Name)
			statement, err := database.DDL(d, dialect)
			if err != nil {
				return invalid(err)
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), statement)
			return err
		},
	}
	cmd.Flags().StringVar(&dialect, "dialect", "sqlite", "the `database`: sqlite, postgres, mysql or standard")
	cmd.Flags().StringVar(&table, "table", "", "the table's `name` (default: the definition's)")
	return cmd
}
