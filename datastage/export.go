package datastage

import (
	"github.com/penstock-etl/penstock/flow"
	"github.com/penstock-etl/penstock/internal/datastage/export"
	"github.com/penstock-etl/penstock/internal/datastage/pipeline"
)

// Export returns a flow as pipeline-flow JSON, with a note for each thing that
// DataStage will not do as the flow does. It fails if the flow has mistakes, or
// a stage that DataStage lacks.
//
// If nothing is left out, the document also keeps the flow's own file. [Import]
// gives that back only if it exports to the same document again, and otherwise
// converts the document like any other.
func Export(f *flow.Flow) (document []byte, notes []Note, err error) {
	job, notes, err := export.Flow(f)
	if err != nil {
		return nil, nil, err
	}
	document, err = pipeline.Write(job)
	return document, notes, err
}
