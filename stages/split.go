package stages

import "github.com/penstock-etl/penstock/internal/files"

// Split makes a file target a folder of files, which commits as a whole: one
// for each run of Rows rows, for each value of the column By, or both.
type Split = files.Split
