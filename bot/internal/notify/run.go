package notify

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/store"
	"github.com/sparkdiag/sparkdiag/bot/internal/triage"
	"github.com/sparkdiag/sparkdiag/bot/internal/view"
	"github.com/sparkdiag/sparkdiag/diagnose/spark"
)

const (
	// What is kept of a name, and of an error text once it has been classified, in characters.
	maxName  = 500
	maxQuote = 300
	// A scheduler, YARN and Spark may each have their own name for a run.
	maxNames = 4
)

// run gathers all that is known about one application, over its sources and
// attempts. A report that has only a name is a run of its own.
type run struct {
	ID      string `json:"id"`
	Server  string `json:"server,omitempty"`
	AppID   string `json:"app_id,omitempty"`
	Attempt string `json:"attempt,omitempty"`
	// Names has Spark's own name first, once that is known.
	Names []string  `json:"names,omitempty"`
	User  string    `json:"user,omitempty"`
	Queue string    `json:"queue,omitempty"`
	At    time.Time `json:"at"`

	// Reported is what a source that knows the outcome has said.
	Reported Status   `json:"reported,omitempty"`
	Sources  []Source `json:"sources,omitempty"`
	Quote    string   `json:"quote,omitempty"`
	URL      string   `json:"url,omitempty"`
	// Listed is the History Server's last word, and Inferred is what the log showed.
	Listed   Status `json:"listed,omitempty"`
	Inferred Status `json:"inferred,omitempty"`
	// ClientMode is set when the driver ran outside YARN.
	ClientMode bool  `json:"client_mode,omitempty"`
	Cause      cause `json:"cause,omitzero"`
	// Wrote says that the run may have left output behind, as far as its log shows.
	Wrote bool `json:"wrote,omitempty"`

	// Read says that the log has been read, if only as far as it went.
	Read bool `json:"read,omitempty"`
	// Unread says why the log was given up on.
	Unread string `json:"unread,omitempty"`
	// Due is when to look for the log next, and Asked is when the looking began.
	Due   time.Time `json:"due,omitzero"`
	Asked time.Time `json:"asked,omitzero"`
	// Revision counts the reasons to read the log, so that one which comes
	// during a read is not lost.
	Revision     int `json:"revision,omitempty"`
	ReadRevision int `json:"read_revision,omitempty"`
}

// merge takes in an event, and reports whether it brought anything new.
func (r *run) merge(e Event, now time.Time) bool {
	order := compareAttempts(e.Attempt, r.Attempt)
	if order < 0 {
		return false
	}
	if order > 0 {
		*r = run{ID: r.ID, Server: r.Server, AppID: r.AppID, Names: r.Names, User: r.User, Queue: r.Queue, Revision: r.Revision}
	}
	switch e.Status {
	case Ended, Running, Silent:
		if r.Listed == Ended {
			return false
		}
		r.Listed = e.Status
	case Failed, Killed, Succeeded:
		if !r.believe(e) {
			return false
		}
	}
	r.Server, r.Attempt = cmp.Or(r.Server, e.Server), cmp.Or(e.Attempt, r.Attempt)
	r.User, r.Queue = cmp.Or(r.User, clean(e.User, maxName)), cmp.Or(clean(e.Queue, maxName), r.Queue)
	r.At = cmp.Or(r.At, e.At, now)
	if e.Source == HistoryServer && r.Reported == "" {
		r.At = cmp.Or(e.At, now)
	}
	r.addName(e.Name, e.Source == HistoryServer)
	return true
}

// believe weighs a reported outcome against those before it.
func (r *run) believe(e Event) bool {
	switch {
	case r.Reported == e.Status && slices.Contains(r.Sources, e.Source):
		return false
	case r.Reported == Succeeded && e.Status != Succeeded && slices.Contains(r.Sources, e.Source):
		// A source that said "failed", then "succeeded", is redelivering the first.
		return false
	case r.Reported != "" && e.Status == Succeeded && e.Source == YARN:
		// The scheduler sees the driver's exit code, which YARN may not.
		return false
	case (r.Reported == Succeeded) != (e.Status == Succeeded):
		r.Sources = nil
	}
	if r.Reported != Killed || e.Status == Succeeded {
		r.Reported = e.Status
	}
	if !slices.Contains(r.Sources, e.Source) {
		r.Sources = append(r.Sources, e.Source)
	}
	r.URL = cmp.Or(r.URL, e.URL)
	if e.Status != Succeeded && !r.Cause.known() && strings.TrimSpace(e.Message) != "" {
		r.Cause, r.Quote = causeInText(e.Message)
	}
	return true
}

func (r *run) addName(name string, sparksOwn bool) {
	if name = clean(name, maxName); name == "" {
		return
	}
	switch {
	case sparksOwn:
		r.Names = slices.Insert(slices.DeleteFunc(r.Names, func(n string) bool { return n == name }), 0, name)
	case !slices.Contains(r.Names, name):
		r.Names = append(r.Names, name)
	}
	r.Names = r.Names[:min(len(r.Names), maxNames)]
}

// outcome is empty while nothing is known.
func (r *run) outcome() Status {
	if r.Reported != Succeeded || !slices.Equal(r.Sources, []Source{YARN}) {
		return cmp.Or(r.Reported, r.Inferred)
	}
	// In client mode YARN sees only the executors' launcher, which ends well
	// whatever became of the driver. So its "succeeded" waits for the log.
	switch {
	case r.ClientMode && r.Inferred == Failed:
		return Failed
	case r.Read || r.Due.IsZero():
		return Succeeded
	}
	return ""
}

// awaited reports whether the log may yet tell more.
func (r *run) awaited() bool { return !r.Read && !r.Due.IsZero() }

func (r *run) name() string {
	if len(r.Names) == 0 {
		return r.AppID
	}
	return r.Names[0]
}

// jobTags finds the notices about the same job. Spark's shells give every
// application the same name, which says nothing about the job.
func (r *run) jobTags() []string {
	var tags []string
	for _, name := range r.Names {
		if tag := "job " + digest(triage.JobName(name)); triage.NamesOneJob(name) && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

func runTag(id string) string { return "run " + id }

func (u *update) saveRun(r *run) {
	row := store.RunRow{ID: r.ID, Server: r.Server, AppID: r.AppID, Due: r.Due}
	if tags := r.jobTags(); len(tags) > 0 && r.outcome() == Succeeded {
		row.Job, row.Succeeded = tags[0], r.At
	}
	u.tx.SaveRun(row, r)
}

// compareAttempts is 0 unless both are known and differ.
func compareAttempts(a, b string) int {
	x, errA := strconv.Atoi(a)
	y, errB := strconv.Atoi(b)
	if errA != nil || errB != nil {
		return 0
	}
	return cmp.Compare(x, y)
}

// clean makes outside text fit to store and to show in one line.
func clean(text string, most int) string {
	return view.Clip(strings.Join(strings.Fields(spark.MaskSecrets(text)), " "), most)
}

// digest makes a key from text of any length and any bytes.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
