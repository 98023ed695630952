package datastage

import (
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/export"
)

// Export returns a flow as pipeline-flow JSON, with a note for each thing that
// DataStage will not do as the flow does.
//
// What DataStage has no place for is in annotations, each on the stage, link,
// column or parameter that it concerns, so [Import] gives back an equal flow.
// Export fails if it would not, and if the flow has mistakes or a stage that DataStage lacks.
func Export(f *flow.Flow) (document []byte, notes []Note, err error) { return export.Flow(f) }
