package plan

import (
	"slices"
	"strings"

	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

// Node ids and the numbers in the text are unrelated, so the two trees are
// matched by shape. They can differ: the text of a subquery may show the plan
// from before AQE or a vendor's engine changed it.

// lookahead is how many entries in a row may lack a node.
const lookahead = 4

type matcher struct {
	// byShape holds the text's subqueries, for those that hang off another host there.
	byShape map[string][]*entry
	shapes  map[*entry]string
	taken   map[*entry]bool
}

func match(top *step, text *entry) {
	if text == nil {
		return
	}
	m := matcher{byShape: map[string][]*entry{}, shapes: map[*entry]string{}, taken: map[*entry]bool{}}
	m.index(text)
	m.align(top, text, true)
}

func (m *matcher) index(e *entry) {
	for _, sub := range e.subqueries {
		var shape strings.Builder
		sub.writeShape(&shape)
		m.shapes[sub] = shape.String()
		m.byShape[shape.String()] = append(m.byShape[shape.String()], sub)
		m.index(sub)
	}
	for _, child := range e.children {
		m.index(child)
	}
}

// align binds a step and those below it. Once the trees have differed, a node
// that has its own summary keeps to that.
func (m *matcher) align(s *step, e *entry, sure bool) {
	found := e
	for range lookahead {
		if found == nil || s.key() == found.key() || len(found.children) != 1 {
			break
		}
		found = found.children[0]
	}
	var below, hosted []*entry
	switch {
	case found != nil && s.key() == found.key():
		if sure = sure && found == e; sure || s.node.Summary == "" {
			s.entry = found
		}
		below, hosted = found.children, found.subqueries
	case e != nil && len(s.children) == 1:
		sure, below = false, []*entry{e}
	}
	for i, child := range s.children {
		var next *entry
		// A command's text draws its logical plan before its real children.
		if extra := len(below) - len(s.children); extra >= 0 {
			next = below[extra+i]
		}
		m.align(child, next, sure)
	}
	for _, sub := range s.subqueries {
		if sub.kind != spark.KindReused {
			text, same := m.takeSubquery(sub, &hosted)
			m.align(sub, text, same && sure)
		}
	}
}

// takeSubquery picks a subquery's text, and reports whether that is sure.
func (m *matcher) takeSubquery(s *step, hosted *[]*entry) (*entry, bool) {
	var shape strings.Builder
	s.writeShape(&shape)
	for len(*hosted) > 0 && m.taken[(*hosted)[0]] {
		*hosted = (*hosted)[1:]
	}
	near, anywhere := (*hosted)[:min(len(*hosted), 64)], m.byShape[shape.String()]
	var chosen *entry
	i := slices.IndexFunc(near, func(e *entry) bool { return !m.taken[e] && m.shapes[e] == shape.String() })
	switch {
	case i >= 0:
		chosen = near[i]
	case len(anywhere) == 1:
		chosen = anywhere[0]
	case len(near) > 0:
		chosen = near[0]
	}
	m.taken[chosen] = true
	return chosen, i >= 0
}

// keyOf is equal for a node and its entry, whose names can differ.
func keyOf(kind spark.Kind, label string) string {
	if kind != spark.KindOther {
		return string(kind)
	}
	base, _ := splitName(label)
	return base
}

func (s *step) key() string  { return keyOf(s.kind, s.name) }
func (e *entry) key() string { return keyOf(e.kind, e.label) }

func (s *step) writeShape(shape *strings.Builder) {
	shape.WriteString(s.key() + " ")
	for _, child := range s.children {
		child.writeShape(shape)
	}
}

func (e *entry) writeShape(shape *strings.Builder) {
	shape.WriteString(e.key() + " ")
	for _, child := range e.children {
		child.writeShape(shape)
	}
}
