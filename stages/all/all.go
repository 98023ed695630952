// Package all registers every stage type, for a program that runs flow files it
// does not know in advance. It links all connectors and their dependencies.
package all

import (
	_ "github.com/penstock-etl/penstock/stages/database" // registers Database
	_ "github.com/penstock-etl/penstock/stages/excel"    // registers Excel File
	_ "github.com/penstock-etl/penstock/stages/parquet"  // registers Parquet File
	_ "github.com/penstock-etl/penstock/stages/s3"       // registers s3:// paths
)
