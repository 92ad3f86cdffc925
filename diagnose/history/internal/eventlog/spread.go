package eventlog

import (
	"math/bits"
	"slices"
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

const figureCount = 19

// figures is spark.Metrics as an array, for what treats every figure alike.
type figures [figureCount]int64

func figuresOf(m *spark.Metrics) figures {
	return figures{
		int64(m.RunTime), int64(m.CPUTime), int64(m.GCTime), int64(m.DeserializeTime), int64(m.SchedulerDelay),
		int64(m.FetchWait), int64(m.ShuffleWriteTime), m.InputBytes, m.InputRows, m.OutputBytes, m.OutputRows,
		m.ShuffleReadBytes, m.ShuffleReadRows, m.ShuffleWriteBytes, m.ShuffleWriteRows,
		m.MemorySpill, m.DiskSpill, m.ResultBytes, m.PeakExecution,
	}
}

func (f figures) metrics() spark.Metrics {
	return spark.Metrics{
		RunTime: time.Duration(f[0]), CPUTime: time.Duration(f[1]), GCTime: time.Duration(f[2]),
		DeserializeTime: time.Duration(f[3]), SchedulerDelay: time.Duration(f[4]),
		FetchWait: time.Duration(f[5]), ShuffleWriteTime: time.Duration(f[6]),
		InputBytes: f[7], InputRows: f[8], OutputBytes: f[9], OutputRows: f[10],
		ShuffleReadBytes: f[11], ShuffleReadRows: f[12], ShuffleWriteBytes: f[13], ShuffleWriteRows: f[14],
		MemorySpill: f[15], DiskSpill: f[16], ResultBytes: f[17], PeakExecution: f[18],
	}
}

func (f figures) plus(other *figures) figures {
	for i := range f {
		f[i] += other[i]
	}
	return f
}

// exactTasks is the most tasks of one stage whose quantiles are exact. Past
// it they come from histograms, so memory stops growing.
const exactTasks = 20_000

var quantiles = [...]float64{0, 0.25, 0.5, 0.75, 0.95, 1}

// samples gathers the figures of a stage's successful tasks.
type samples struct {
	count      int
	exact      []figures
	histograms *[figureCount]histogram
}

func newSamples(expected int) *samples {
	const mostAhead = 1024 // the count comes from the log, and the tasks may never come
	return &samples{exact: make([]figures, 0, min(max(expected, 0), mostAhead))}
}

func (s *samples) add(task *figures) {
	s.count++
	if s.count <= exactTasks {
		s.exact = append(s.exact, *task)
		return
	}
	if s.histograms == nil {
		s.histograms = new([figureCount]histogram)
		for i := range s.exact {
			s.bin(&s.exact[i])
		}
		s.exact = nil
	}
	s.bin(task)
}

func (s *samples) bin(task *figures) {
	for i, value := range task {
		s.histograms[i].add(value)
	}
}

func (s *samples) spread() *spark.Spread {
	var at [len(quantiles)]figures
	column := make([]int64, len(s.exact))
	for figure := range figureCount {
		for i := range s.exact {
			column[i] = s.exact[i][figure]
		}
		slices.Sort(column)
		for i, q := range quantiles {
			rank := min(int(q*float64(s.count)), s.count-1)
			if s.histograms != nil {
				at[i][figure] = s.histograms[figure].at(rank)
			} else {
				at[i][figure] = column[rank]
			}
		}
	}
	return &spark.Spread{
		Min: at[0].metrics(), P25: at[1].metrics(), Median: at[2].metrics(),
		P75: at[3].metrics(), P95: at[4].metrics(), Max: at[5].metrics(),
	}
}

// histogram has 128 buckets for each power of two. It answers with a value
// that a task really had, within 1% of the true quantile, and exact at both ends.
type histogram struct {
	buckets []bucket
	least   int64
}

type bucket struct {
	count   int
	largest int64
}

func (h *histogram) add(value int64) {
	const precision = 7
	value = max(value, 0)
	if h.buckets == nil || value < h.least {
		h.least = value
	}
	shift := max(0, bits.Len64(uint64(value))-precision-1)
	i := shift<<precision + int(value>>shift)
	if i >= len(h.buckets) {
		h.buckets = append(h.buckets, make([]bucket, i+1-len(h.buckets))...)
	}
	b := &h.buckets[i]
	b.count++
	b.largest = max(b.largest, value)
}

func (h *histogram) at(rank int) int64 {
	if rank == 0 {
		return h.least
	}
	i := 0
	for ; rank >= h.buckets[i].count; i++ {
		rank -= h.buckets[i].count
	}
	return h.buckets[i].largest
}
