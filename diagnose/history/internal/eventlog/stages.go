package eventlog

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/sparkdiag/sparkdiag/diagnose/history/internal/convention"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

type stageKey struct{ id, attempt int }

func (k stageKey) compare(other stageKey) int {
	return cmp.Or(cmp.Compare(k.id, other.id), cmp.Compare(k.attempt, other.attempt))
}

// stage is one stage attempt.
type stage struct {
	spark.Stage
	lineage *lineage
	running map[int64]runningTask
	work    map[*executor]*spark.Work
	// samples is released as soon as no more tasks can end.
	samples *samples
}

type runningTask struct {
	index, attempt int
	launched       int64
	executor       *executor
	speculative    bool
}

// lineage is what the attempts of a stage share.
type lineage struct {
	query *query
	// counted marks the partitions whose rows are in the query's metrics.
	counted bitset
}

type stageInfo struct {
	ID        int       `json:"Stage ID"`
	Attempt   int       `json:"Stage Attempt ID"`
	Name      string    `json:"Stage Name"`
	Tasks     int       `json:"Number of Tasks"`
	RDDs      []rddInfo `json:"RDD Info"`
	Parents   []int     `json:"Parent IDs"`
	Details   string    `json:"Details"`
	Submitted int64     `json:"Submission Time"`
	Completed int64     `json:"Completion Time"`
	Failure   *string   `json:"Failure Reason"`
}

type rddInfo struct {
	ID   int    `json:"RDD ID"`
	Name string `json:"Name"`
	// Scope is JSON inside a string.
	Scope      string                  `json:"Scope"`
	CallSite   string                  `json:"Callsite"`
	Level      convention.StorageLevel `json:"Storage Level"`
	Partitions int                     `json:"Number of Partitions"`
}

// stage returns the attempt that the info describes, adding it when it is new.
func (a *application) stage(info *stageInfo) *stage {
	key := stageKey{info.ID, info.Attempt}
	if s := a.stages[key]; s != nil {
		return s
	}
	if a.lineages[info.ID] == nil {
		a.lineages[info.ID] = new(lineage)
	}
	s := &stage{lineage: a.lineages[info.ID], Stage: spark.Stage{
		ID:       info.ID,
		Attempt:  info.Attempt,
		Status:   spark.Pending,
		CallSite: a.text(info.Name),
		Stack:    a.text(info.Details),
		Parents:  slices.Sorted(slices.Values(info.Parents)),
		RDDs:     slices.Grow([]spark.RDD(nil), len(info.RDDs)),
		Tasks:    info.Tasks,
	}}
	for _, rdd := range info.RDDs {
		s.RDDs = append(s.RDDs, spark.RDD{ID: rdd.ID, Name: a.text(rdd.Name), Operation: a.text(scopeName(rdd.Scope)), CallSite: a.text(rdd.CallSite)})
	}
	a.stages[key] = s
	return s
}

func scopeName(scope string) string {
	var decoded struct{ Name string }
	if json.Unmarshal([]byte(scope), &decoded) != nil {
		return ""
	}
	return decoded.Name
}

type stageSubmitted struct {
	Info       stageInfo `json:"Stage Info"`
	Properties struct {
		Description string `json:"spark.job.description"`
	} `json:"Properties"`
}

func (e *stageSubmitted) apply(a *application) {
	s := a.stage(&e.Info)
	s.Status, s.Tasks = spark.Running, e.Info.Tasks
	s.Submitted, s.Description = a.at(e.Info.Submitted), a.text(e.Properties.Description)
	if q := s.lineage.query; q != nil && !q.settled {
		q.stages = append(q.stages, &s.Stage)
	}
	for i := range e.Info.RDDs {
		a.notePersisted(&e.Info.RDDs[i])
	}
}

type stageCompleted struct {
	Info stageInfo `json:"Stage Info"`
}

func (e *stageCompleted) apply(a *application) {
	s := a.stage(&e.Info)
	s.Submitted, s.Completed = a.at(e.Info.Submitted), a.at(e.Info.Completed)
	switch {
	case e.Info.Failure != nil:
		s.Status, s.Failure = spark.Failed, a.text(*e.Info.Failure)
	case s.Submitted.IsZero():
		s.Status = spark.Skipped
	default:
		s.Status = spark.Succeeded
	}
	s.releaseIfOver()
}

// releaseIfOver frees what only a stage with tasks to come needs. Tasks of a
// failed stage can end long after it.
func (s *stage) releaseIfOver() {
	if s.Status == spark.Running || len(s.running) > 0 {
		return
	}
	s.running = nil
	s.closeSamples()
}

func (s *stage) closeSamples() {
	if s.samples != nil {
		s.Spread, s.samples = s.samples.spread(), nil
	}
}

// summary returns the stage as of the log's last moment.
func (s *stage) summary(nowMillis int64) spark.Stage {
	s.closeSamples()
	if len(s.work) > 0 {
		s.ByExecutor = make(map[string]spark.Work, len(s.work))
		for e, work := range s.work {
			s.ByExecutor[e.ID] = *work
		}
	}
	// Task ids rise with launch time.
	oldest := slices.Sorted(maps.Keys(s.running))
	for _, id := range oldest[:min(len(oldest), spark.KeptTasks)] {
		t := s.running[id]
		s.RunningTasks = append(s.RunningTasks, spark.Task{
			ID: id, Index: t.index, Attempt: t.attempt, Executor: t.executor.ID, Host: t.executor.Host,
			Launched: timeOf(t.launched), Duration: time.Duration(nowMillis-t.launched) * time.Millisecond, Speculative: t.speculative,
		})
	}
	return s.Stage
}

// bitset is sparse, so a wild index in a damaged log costs one word.
type bitset map[int]uint64

// add reports whether i is new.
func (b *bitset) add(i int) bool {
	if *b == nil {
		*b = bitset{}
	}
	word, bit := (*b)[i>>6], uint64(1)<<(i&63)
	(*b)[i>>6] = word | bit
	return word&bit == 0
}
