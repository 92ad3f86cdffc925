// Package convention holds what the API and the event log must word and order alike.
package convention

import (
	"cmp"
	"strconv"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// CompareExecutors puts the driver first, then numbers in their order.
func CompareExecutors(x, y spark.Executor) int {
	rank := func(id string) int {
		if id == "driver" {
			return -1
		}
		return len(id)
	}
	return cmp.Or(cmp.Compare(rank(x.ID), rank(y.ID)), cmp.Compare(x.ID, y.ID))
}

// StorageLevel has the event log's field names.
type StorageLevel struct {
	Disk         bool `json:"Use Disk"`
	Memory       bool `json:"Use Memory"`
	OffHeap      bool `json:"Use Off Heap"`
	Deserialized bool `json:"Deserialized"`
	Replication  int  `json:"Replication"`
}

// Stores reports whether the level keeps anything.
func (l StorageLevel) Stores() bool { return l.Disk || l.Memory }

// Name is that of the level's constant in Scala's StorageLevel.
func (l StorageLevel) Name() string {
	name := "DISK_ONLY"
	switch {
	case l.OffHeap:
		return "OFF_HEAP"
	case l.Memory && l.Disk:
		name = "MEMORY_AND_DISK"
	case l.Memory:
		name = "MEMORY_ONLY"
	}
	if l.Memory && !l.Deserialized {
		name += "_SER"
	}
	if l.Replication > 1 {
		name += "_" + strconv.Itoa(l.Replication)
	}
	return name
}
