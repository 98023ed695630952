package all

import _ "github.com/penstock-etl/penstock/stages/s3" // registers s3:// paths
