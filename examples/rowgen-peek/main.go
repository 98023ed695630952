// This program generates three rows and prints them.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
)

func main() {
	f := flow.New("RowGenPeek")
	gen := f.AddStage("Row Generator", "Row_Generator").Set("records", 3)
	peek := f.AddStage("Peek", "Peek")

	s := gen.ConnectOutputTo(peek).SetName("Link_1").CreateSchema()
	s.AddField("CHAR", "COLUMN_1")
	s.AddField(schema.Char, "COLUMN_2", schema.Length(100), schema.Nullable())
	third := s.AddField(schema.Char, "COLUMN_3", schema.Length(100), schema.Nullable())
	third.Nullable = false
	s.RemoveField("COLUMN_3")

	fmt.Println(f.Links().Get("Link_1"))
	report, err := runtime.Run(context.Background(), f)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report)
}
