package all

import _ "github.com/penstock-etl/penstock/stages/database" // registers Database
