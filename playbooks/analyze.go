package playbooks

import "github.com/sparkdiag/sparkdiag/diagnose"

// Analyze runs every playbook, and adds the parts of a report that are no
// playbook's own.
func Analyze(in diagnose.Input) diagnose.Report {
	report := diagnose.Analyze(in, All())
	addFailureVerdicts(in, &report)
	if in.Run == nil {
		return report
	}
	report.Time, report.Progress = timeSpent(in.Run), progress(in)
	if in.Baseline != nil {
		report.Comparison = compare(in, report)
	}
	return report
}
