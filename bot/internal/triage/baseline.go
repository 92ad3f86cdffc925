package triage

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

const (
	// maxBaselineLoads bounds the cost of looking for a good run.
	maxBaselineLoads = 4
	// A run is compared unasked when it took this much longer than the median
	// of the last usualRuns. The listing alone tells, at no cost.
	unusuallySlow = 1.3
	usualRuns     = 7
)

// ErrNoBaseline says that no earlier run suits.
var ErrNoBaseline = errors.New("no earlier run to compare with")

var (
	// runMarks matches what differs between runs of one job: UUIDs, dates with
	// any time after them, long numbers and hashes. Short numbers stay, since
	// shard_1 and shard_2 are different jobs.
	runMarks = regexp.MustCompile(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}` +
		`|(?:19|20)\d\d(?:[-_/.]\d\d){2}(?:[t _-]\d\d(?:[:_.-]?\d\d){0,2}(?:\.\d+)?(?:z|[+-]\d\d:?\d\d)?)?` +
		`|\d{8}t\d{4,6}z?|\d{6,}|\b[0-9a-f]{12,}\b|(?:^|[ _.-])(?:run|try|attempt|build)[ _#=-]*\d+`)
	separators = regexp.MustCompile(`[^\pL\pN]+`)
	// Tools give these names to every application, whatever it runs.
	toolNames = regexp.MustCompile(`^(?:|databricks_shell|spark_shell|pysparkshell|pyspark_shell|sparkr|sparksql_.*|thrift_jdbc_odbc_server|livy_session.*|zeppelin.*|arrow_spark|spark_connect_server)$`)
)

// JobName returns what stays the same in an application's name from run to run.
func JobName(name string) string {
	name = runMarks.ReplaceAllString(name, "_")
	return strings.Trim(separators.ReplaceAllString(strings.ToLower(name), "_"), "_")
}

// NamesOneJob reports whether runs with this name can be taken for runs of one job.
func NamesOneJob(name string) bool { return !toolNames.MatchString(JobName(name)) }

// OtherRuns returns the finished runs of the same job on the same server,
// newest first.
func (t *Triage) OtherRuns(ctx context.Context, app spark.App) ([]spark.App, error) {
	job := JobName(app.Name)
	if !NamesOneJob(app.Name) {
		return nil, fmt.Errorf("%w: many different jobs are named %q, so name the baseline's id yourself", ErrNoBaseline, app.Name)
	}
	s, err := t.server(app.Server)
	if err != nil {
		return nil, err
	}
	listed, err := t.listing(ctx, s)
	if err != nil {
		return nil, err
	}
	var runs []spark.App
	for _, other := range listed {
		if other.Completed && other.ID != app.ID && other.User == app.User && JobName(other.Name) == job {
			runs = append(runs, other)
		}
	}
	slices.SortFunc(runs, func(a, b spark.App) int { return b.Start.Compare(a.Start) })
	return runs, nil
}

func (t *Triage) earlierRuns(ctx context.Context, app spark.App) ([]spark.App, error) {
	runs, err := t.OtherRuns(ctx, app)
	if err != nil {
		return nil, err
	}
	runs = slices.DeleteFunc(runs, func(other spark.App) bool { return !other.Start.Before(app.Start) })
	if len(runs) == 0 {
		return nil, fmt.Errorf("%w: the server lists no earlier run of %s by the same user, so name the baseline's id yourself", ErrNoBaseline, app.Name)
	}
	return runs, nil
}

// LastGoodRun returns the latest earlier run of the job that succeeded.
func (t *Triage) LastGoodRun(ctx context.Context, app spark.App) (*spark.Run, error) {
	earlier, err := t.earlierRuns(ctx, app)
	if err != nil {
		return nil, err
	}
	return t.firstGood(ctx, earlier)
}

// Baseline is LastGoodRun or, for a job with no good run yet, its previous
// run: that comparison shows whether a fix worked.
func (t *Triage) Baseline(ctx context.Context, app spark.App) (*spark.Run, error) {
	earlier, err := t.earlierRuns(ctx, app)
	if err != nil {
		return nil, err
	}
	if good, err := t.firstGood(ctx, earlier); err == nil {
		return good, nil
	}
	return t.Load(ctx, earlier[0], nil)
}

// BaselineIfUnusual returns a good run to compare with when this one failed or
// took unusually long, and nil otherwise. For a slow run it prefers one of the
// usual length, since yesterday's may have been slow too.
func (t *Triage) BaselineIfUnusual(ctx context.Context, run *spark.Run) *spark.Run {
	earlier, err := t.earlierRuns(ctx, run.App)
	if err != nil {
		return nil
	}
	if run.Outcome().State != spark.OutcomeFailed {
		earlier = earlier[:min(len(earlier), usualRuns)]
		slowest := time.Duration(float64(run.Duration()) / unusuallySlow)
		quicker := slices.DeleteFunc(slices.Clone(earlier), func(app spark.App) bool { return app.End.Sub(app.Start) > slowest })
		if 2*len(quicker) < len(earlier) {
			return nil
		}
		earlier = quicker
	}
	// Nobody asked for the comparison, so failing to find one needs no word.
	good, _ := t.firstGood(ctx, earlier)
	return good
}

func (t *Triage) firstGood(ctx context.Context, apps []spark.App) (*spark.Run, error) {
	apps = apps[:min(len(apps), maxBaselineLoads)]
	for _, app := range apps {
		run, err := t.Load(ctx, app, nil)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil && run.Outcome().State == spark.OutcomeSucceeded {
			return run, nil
		}
	}
	return nil, fmt.Errorf("%w: none of the job's last %d runs succeeded", ErrNoBaseline, len(apps))
}
