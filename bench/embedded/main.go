// Command embedded runs a flow as a Go program that embeds Penstock would, with
// none of the command's tuning of the process. The benchmarks take it in place of the command.
package main

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/runtime"
	_ "github.com/penstock-etl/penstock/stages/excel"
	_ "github.com/penstock-etl/penstock/stages/parquet"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: embedded run FLOW [-p name=value]...")
	}
	var options []runtime.Option
	for _, argument := range os.Args[3:] {
		if name, value, ok := strings.Cut(argument, "="); ok {
			options = append(options, runtime.Param(name, value))
		}
	}
	f, err := flow.Load(os.Args[2])
	if err == nil {
		_, err = runtime.Run(context.Background(), f, options...)
	}
	if err != nil {
		log.Fatal(err)
	}
}
