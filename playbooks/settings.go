package playbooks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

const (
	kib int64 = 1 << (10 * (iota + 1))
	mib
	gib
)

// Each reader of a setting takes Spark's default as its fallback. The query
// may be nil.

func boolSetting(run *spark.Run, q *spark.Query, key string, fallback bool) bool {
	value, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(run.Setting(q, key))))
	if err != nil {
		return fallback
	}
	return value
}

func intSetting(run *spark.Run, q *spark.Query, key string, fallback int64) int64 {
	return int64(floatSetting(run, q, key, float64(fallback)))
}

func floatSetting(run *spark.Run, q *spark.Query, key string, fallback float64) float64 {
	value, err := strconv.ParseFloat(strings.TrimSpace(run.Setting(q, key)), 64)
	if err != nil {
		return fallback
	}
	return value
}

// sizeSetting returns bytes. Spark's suffixes are all binary, and a bare
// number is in the setting's own unit: MiB for memory, bytes for SQL sizes.
func sizeSetting(run *spark.Run, q *spark.Query, key string, unit, fallback int64) int64 {
	text := strings.ToLower(strings.TrimSpace(run.Setting(q, key)))
	digits := strings.TrimRight(text, "bkmgtp")
	value, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return fallback
	}
	if suffix := text[len(digits):]; suffix != "" {
		unit = 1 << (10 * strings.IndexByte("bkmgtp", suffix[0]))
	}
	return value * unit
}

// sizeValue words bytes as a setting's value, rounding up.
func sizeValue(bytes int64) string {
	switch {
	case bytes < mib:
		return fmt.Sprintf("%dk", ceilDiv(bytes, kib))
	case bytes%gib == 0 || bytes >= 8*gib:
		return fmt.Sprintf("%dg", ceilDiv(bytes, gib))
	}
	return fmt.Sprintf("%dm", ceilDiv(bytes, mib))
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

// sparkAtLeast compares the application's version. An unreadable one counts as old.
func sparkAtLeast(run *spark.Run, version string) bool {
	numbers := func(version string) []int {
		var major, minor int
		_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor)
		return []int{major, minor}
	}
	return slices.Compare(numbers(run.App.SparkVersion), numbers(version)) >= 0
}

// adaptive reports whether AQE was on. It is by default from Spark 3.2.
func adaptive(run *spark.Run, q *spark.Query) bool {
	return boolSetting(run, q, "spark.sql.adaptive.enabled", sparkAtLeast(run, "3.2"))
}

// isLocal reports whether tasks ran inside the driver, whose memory settings then apply.
func isLocal(run *spark.Run) bool {
	master := run.Settings["spark.master"]
	return master == "local" || strings.HasPrefix(master, "local[")
}
