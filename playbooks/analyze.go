package playbooks

import "github.com/sparkdiag/sparkdiag/diagnose"

// Analyze runs every playbook, and adds the parts of a report that are no
// playbook's own.
func Analyze(in diagnose.Input) diagnose.Report {
	return diagnose.Analyze(in, All())
}
