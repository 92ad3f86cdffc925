#!/usr/bin/env python3
"""Repeats the work of an event log, one copy after another, with fresh ids and shifted times.

  zstd -dc app-big-10k.zstd | multiply.py COPIES APP_ID > LOG
"""
import re, sys

copies, app = int(sys.argv[1]), sys.argv[2]
seed = sys.stdin.read()
lines = seed.replace(re.search(r'"App ID":"([^"]+)"', seed).group(1), app).splitlines(keepends=True)
first = next(i for i, line in enumerate(lines) if "SQLExecutionStart" in line[:120])
head, work, end = "".join(lines[:first]), "".join(lines[first:-1]), lines[-1]
assert "ApplicationEnd" in end

KEYS = {"job": "Job ID", "stage": "Stage ID", "task": "Task ID", "accumulator": "ID|accumulatorId",
        "sql": r"executionId|rootExecutionId|spark\.sql\.execution\.id|spark\.sql\.execution\.root\.id",
        "time": "Submission Time|Completion Time|Launch Time|Finish Time|Timestamp|time"}
NUMBER = re.compile("|".join(rf'"(?:{keys})":"?(?P<{kind}>\d+)' for kind, keys in KEYS.items()) +
                    # Parent IDs inside "RDD Info" name RDDs; only the list just before "Details" names stages.
                    r'|"Stage IDs":\[(?P<stages>[\d,]+)|"Parent IDs":\[(?P<parents>[\d,]+)\],"Details"')

pieces, done = [], 0  # (text before, kind, number)
for match in NUMBER.finditer(work):
    kind = match.lastgroup
    if kind == "time" and match.group(kind) == "0":
        continue
    before = work[done:match.start(kind)]
    for number in match.group(kind).split(","):
        pieces.append((before, kind if kind in KEYS else "stage", int(number)))
        before = ","
    done = match.end(kind)
step = {kind: max(n for _, k, n in pieces if k == kind) + 1 for kind in KEYS}
step["time"] -= min(n for _, k, n in pieces if k == "time")

sys.stdout.write(head)
for copy in range(copies):
    sys.stdout.write("".join(before + str(n + copy * step[kind]) for before, kind, n in pieces) + work[done:])
sys.stdout.write(re.sub(r'(?<="Timestamp":)\d+', lambda m: str(int(m.group()) + (copies - 1) * step["time"]), end))
