package rest

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

type taskJSON struct {
	TaskID                                 int64
	Index, Attempt                         int
	Status, ExecutorID, Host, ErrorMessage string
	LaunchTime                             instant
	Duration, SchedulerDelay               int64
	Speculative                            bool
	TaskMetrics                            struct {
		ExecutorRunTime, ExecutorCPUTime, JVMGCTime, ExecutorDeserializeTime  int64
		MemoryBytesSpilled, DiskBytesSpilled, ResultSize, PeakExecutionMemory int64

		InputMetrics        struct{ BytesRead, RecordsRead int64 }
		OutputMetrics       struct{ BytesWritten, RecordsWritten int64 }
		ShuffleReadMetrics  struct{ FetchWaitTime, RemoteBytesRead, LocalBytesRead, RecordsRead int64 }
		ShuffleWriteMetrics struct{ WriteTime, BytesWritten, RecordsWritten int64 }
	}
}

// figures holds a task's metrics in Spark's units, in the order of spark.Metrics.
type figures [19]int64

func (f figures) metrics() spark.Metrics {
	return spark.Metrics{
		RunTime: millis(f[0]), CPUTime: time.Duration(f[1]), GCTime: millis(f[2]), DeserializeTime: millis(f[3]),
		SchedulerDelay: millis(f[4]), FetchWait: millis(f[5]), ShuffleWriteTime: time.Duration(f[6]),
		InputBytes: f[7], InputRows: f[8], OutputBytes: f[9], OutputRows: f[10],
		ShuffleReadBytes: f[11], ShuffleReadRows: f[12], ShuffleWriteBytes: f[13], ShuffleWriteRows: f[14],
		MemorySpill: f[15], DiskSpill: f[16], ResultBytes: f[17], PeakExecution: f[18],
	}
}

func (t *taskJSON) figures() figures {
	m := &t.TaskMetrics
	read, write := &m.ShuffleReadMetrics, &m.ShuffleWriteMetrics
	f := figures{
		m.ExecutorRunTime, m.ExecutorCPUTime, m.JVMGCTime, m.ExecutorDeserializeTime,
		t.SchedulerDelay, read.FetchWaitTime, write.WriteTime,
		m.InputMetrics.BytesRead, m.InputMetrics.RecordsRead, m.OutputMetrics.BytesWritten, m.OutputMetrics.RecordsWritten,
		read.RemoteBytesRead + read.LocalBytesRead, read.RecordsRead, write.BytesWritten, write.RecordsWritten,
		m.MemoryBytesSpilled, m.DiskBytesSpilled, m.ResultSize, m.PeakExecutionMemory,
	}
	for i := range f {
		f[i] = max(0, f[i])
	}
	return f
}

func (t *taskJSON) metrics() spark.Metrics { return t.figures().metrics() }

func (l *loader) task(t *taskJSON) spark.Task {
	task := spark.Task{
		ID: t.TaskID, Index: t.Index, Attempt: t.Attempt, Executor: t.ExecutorID, Host: t.Host,
		Launched: t.LaunchTime.time, Duration: millis(max(0, t.Duration)), Speculative: t.Speculative,
		Error: l.text(t.ErrorMessage), Metrics: t.metrics(),
	}
	if t.Status != "SUCCESS" && task.Metrics.RunTime == 0 {
		// The server books the whole time of a task that reported nothing as delay.
		task.Metrics.SchedulerDelay = 0
	}
	if t.Status == "RUNNING" && !task.Launched.IsZero() {
		// The server's figure is as old as the task's last event, or grows with its clock.
		if l.until.IsZero() {
			l.until = l.run.Until()
		}
		task.Duration = max(0, l.until.Sub(task.Launched))
	}
	return task
}

var quantiles = [...]float64{0, 0.25, 0.5, 0.75, 0.95, 1}

func newSpread(at *[len(quantiles)]figures) *spark.Spread {
	return &spark.Spread{
		Min: at[0].metrics(), P25: at[1].metrics(), Median: at[2].metrics(),
		P75: at[3].metrics(), P95: at[4].metrics(), Max: at[5].metrics(),
	}
}

// spreadOf takes quantiles as the server would.
func spreadOf(tasks []figures) *spark.Spread {
	if len(tasks) == 0 {
		return nil
	}
	var at [len(quantiles)]figures
	column := make([]int64, len(tasks))
	for figure := range len(figures{}) {
		for i := range tasks {
			column[i] = tasks[i][figure]
		}
		slices.Sort(column)
		for i, q := range quantiles {
			at[i][figure] = column[min(int(q*float64(len(column))), len(column)-1)]
		}
	}
	return newSpread(&at)
}

// quantile is a float such as 4.3816523E7, or the string "NaN", which counts as zero.
type quantile int64

func (q *quantile) UnmarshalJSON(text []byte) error {
	if value, err := strconv.ParseFloat(string(text), 64); err == nil && value > 0 && value < math.MaxInt64 {
		*q = quantile(value)
	}
	return nil
}

type series [len(quantiles)]quantile

// summaryJSON leaves out "duration", whose ranking is wrong in a stage with failed tasks.
type summaryJSON struct {
	ExecutorRunTime, ExecutorCPUTime, JVMGCTime, ExecutorDeserializeTime, SchedulerDelay series
	MemoryBytesSpilled, DiskBytesSpilled, ResultSize, PeakExecutionMemory                series

	InputMetrics        struct{ BytesRead, RecordsRead series }
	OutputMetrics       struct{ BytesWritten, RecordsWritten series }
	ShuffleReadMetrics  struct{ FetchWaitTime, ReadBytes, ReadRecords series }
	ShuffleWriteMetrics struct{ WriteTime, WriteBytes, WriteRecords series }
}

func (s *summaryJSON) spread() *spark.Spread {
	read, write := &s.ShuffleReadMetrics, &s.ShuffleWriteMetrics
	var at [len(quantiles)]figures
	for figure, values := range [len(figures{})]series{
		s.ExecutorRunTime, s.ExecutorCPUTime, s.JVMGCTime, s.ExecutorDeserializeTime,
		s.SchedulerDelay, read.FetchWaitTime, write.WriteTime,
		s.InputMetrics.BytesRead, s.InputMetrics.RecordsRead, s.OutputMetrics.BytesWritten, s.OutputMetrics.RecordsWritten,
		read.ReadBytes, read.ReadRecords, write.WriteBytes, write.WriteRecords,
		s.MemoryBytesSpilled, s.DiskBytesSpilled, s.ResultSize, s.PeakExecutionMemory,
	} {
		for i, value := range values {
			at[i][figure] = int64(value)
		}
	}
	return newSpread(&at)
}

type workJSON struct {
	SucceededTasks, FailedTasks, KilledTasks      int
	TaskTime, InputBytes, InputRecords            int64
	ShuffleRead, ShuffleReadRecords, ShuffleWrite int64
}

func (w workJSON) work(gcTime time.Duration) spark.Work {
	return spark.Work{
		Tasks: w.SucceededTasks, FailedTasks: w.FailedTasks, TaskTime: millis(w.TaskTime), GCTime: gcTime,
		InputBytes: w.InputBytes, InputRows: w.InputRecords,
		ShuffleReadBytes: w.ShuffleRead, ShuffleReadRows: w.ShuffleReadRecords, ShuffleWriteBytes: w.ShuffleWrite,
	}
}
