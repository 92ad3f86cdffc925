package errclass

import (
	"slices"
	"strings"
)

var (
	sparkWords = []string{"spark", "py4j", "executor", "yarn", "hadoop", "hdfs", "hive", "databricks", "glue", "parquet", "delta", "iceberg", "stage", "scala", "jdbc", "container_"}
	otherTools = []string{"npm err", "npm error", "nginx", "docker", "gradle", "maven", "django", "flask", "catalina", "springframework",
		"elasticsearch", "terraform", "webpack", "node_modules", "javascript", "goroutine", "android", "minecraft", "jenkins", "redis", "flink", "dpkg", "rsync", "mysql: ", "psql: ", "aws s3 ", "ansible", "sshd"}
)

// foreign reports whether the text names another program and nothing of Spark's.
func (d *document) foreign() bool {
	return containsAny(d.lower, otherTools) && !containsAny(d.lower, sparkWords)
}

// wrappers carry another error and say nothing themselves.
var wrappers = []string{"py4j", "airflow", "sparkexception", "calledprocesserror", "sparkuserappexception", "concurrent.executionexception", "uncheckedexecutionexception", "invocationtargetexception"}

func (l *line) namesException() bool {
	if l.record.standing != failure {
		return false
	}
	for word := range strings.FieldsSeq(l.text) {
		if exception.MatchString(word) && !containsAny(strings.ToLower(word), wrappers) {
			return true
		}
	}
	return false
}

// abortNamesException reports whether the job was aborted by an exception of its own.
func (d *document) abortNamesException() bool {
	return slices.ContainsFunc(d.lines, func(l line) bool { return l.record == d.abort && l.namesException() })
}

// unexplainedFailure reports whether the text holds an exception that no rule knows.
func (d *document) unexplainedFailure(hits []hit) bool {
	known := map[*line]bool{}
	for _, h := range hits {
		known[h.line] = true
	}
	for i := range d.lines {
		if l := &d.lines[i]; !known[l] && l.namesException() {
			return true
		}
	}
	return false
}

// lastException returns the innermost cause of the first exception, or "".
func (d *document) lastException() string {
	var last *line
	for i := range d.lines {
		l := &d.lines[i]
		if (d.abort == nil || l.record == d.abort) && l.namesException() && (last == nil || l.cause && l.record == last.record) {
			last = l
		}
	}
	if last == nil {
		return ""
	}
	return last.text
}
