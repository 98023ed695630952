package datastage

import (
	"fmt"
	"slices"
	"strings"
)

// String returns the report of the import.
func (p *Project) String() string {
	var out strings.Builder
	for _, part := range p.parts() {
		fmt.Fprintf(&out, "%s %s: %s\n", part.noun, part.Name, part.File)
		writeNotes(&out, "converted", part.Converted)
		writeNotes(&out, "behaves differently", part.Differences)
		writeNotes(&out, "unsupported", part.Unsupported)
		var mistakes []Note
		for _, m := range part.Mistakes {
			mistakes = append(mistakes, Note{Message: strings.ReplaceAll(m.Error(), "\n", "\n    ")})
		}
		if len(part.Unsupported) == 0 { // which the mistakes would repeat
			writeNotes(&out, "does not validate", mistakes)
		}
	}
	for _, skipped := range p.Skipped {
		fmt.Fprintf(&out, "skipped %s: %s\n", skipped.Name, skipped.Reason)
	}
	complete := slices.DeleteFunc(slices.Clone(p.Jobs), func(f *Flow) bool { return len(f.Unsupported)+len(f.Mistakes) > 0 })
	fmt.Fprintf(&out, "jobs: %d, of which %d need an edit; subflows: %d; parameter sets: %d; data definitions: %d; skipped: %d",
		len(p.Jobs), len(p.Jobs)-len(complete), len(p.Subflows), len(p.ParameterSets), len(p.Definitions), len(p.Skipped))
	return out.String()
}

func writeNotes(out *strings.Builder, heading string, notes []Note) {
	if len(notes) > 0 {
		fmt.Fprintf(out, "  %s\n", heading)
	}
	for _, n := range notes {
		fmt.Fprintf(out, "    %s\n", n)
	}
}
