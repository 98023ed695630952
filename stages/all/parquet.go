package all

import _ "github.com/penstock-etl/penstock/stages/parquet" // registers Parquet File
