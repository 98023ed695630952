package flow_test

import (
	"context"
	"fmt"
	"os"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	"github.com/penstock-etl/penstock/schema"
	"github.com/penstock-etl/penstock/stages"
)

func Example() {
	f := flow.New("RowGenPeek")
	gen := f.AddStage("Row Generator", "Row_Generator").Set("records", 3)
	peek := f.AddStage("Peek", "Peek")

	s := gen.ConnectOutputTo(peek).CreateSchema()
	s.AddField(schema.Integer, "ID")
	s.AddField(schema.Char, "NAME", schema.Length(5))

	fmt.Println(f.Links().Get("Link_1"))
	report, err := runtime.Run(context.Background(), f)
	fmt.Println(report.State, report.RowsRead, err)
	// Output:
	// Link_1 (src='Row_Generator', dest='Peek')
	// Peek: ID:0 NAME:aaaaa
	// Peek: ID:1 NAME:bbbbb
	// Peek: ID:2 NAME:ccccc
	// completed 3 <nil>
}

func ExampleFlow_AddParameter() {
	f := flow.New("sample")
	f.AddParameter(schema.Integer, "rows", schema.Default(1000))
	f.AddValueSet("trial").Set("rows", 1)
	f.AddStage("Row Generator", "gen").Set("records", "${rows}").
		ConnectOutputTo(f.AddStage("Peek", "look")).SetSchema(schema.Of("day DATE"))

	if _, err := runtime.Run(context.Background(), f, runtime.ValueSet("trial")); err != nil {
		fmt.Println(err)
	}
	// Output: look: day:1960-01-01
}

func ExampleFlow_Marshal() {
	f := flow.New("three")
	links := f.Chain(f.Add("gen", stages.RowGenerator{Records: 3}), f.Add("look", stages.Peek{}))
	links[0].SetSchema(schema.Of("id INTEGER KEY", "price DECIMAL(9,2) NULL"))

	file, _ := f.Marshal()
	os.Stdout.Write(file)
	// Output:
	// version: 1
	// name: three
	// stages:
	//   gen: {type: Row Generator, records: 3}
	//   look: {type: Peek}
	// links:
	//   - from: gen
	//     to: look
	//     schema:
	//       - id INTEGER KEY
	//       - price DECIMAL(9,2) NULL
}
