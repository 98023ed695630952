package all

import _ "github.com/penstock-etl/penstock/stages/excel" // registers Excel File
