package notify

import (
	"slices"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
	"github.com/sparkdiag/sparkdiag/bot/internal/store"
)

// kind says what a notice is about. The first four are incidents: they belong
// to a job, take in its further runs and end when it recovers.
type kind string

const (
	failure  kind = "failure"
	slow     kind = "slow"
	critical kind = "critical"
	troubled kind = "running"
	// A storm stands for many failures.
	storm kind = "storm"
	// A note is said once and never changes.
	note kind = "note"
)

// An incident keeps its first run and the latest of the rest.
const keptRuns = 10

// notice is one message in a channel, with its thread. It holds what should be
// said and what has been, and delivery closes the gap.
type notice struct {
	ID      string `json:"id"`
	Kind    kind   `json:"kind"`
	Where   where  `json:"where"`
	Mention string `json:"mention,omitempty"`

	// Runs are in the order heard of, and Count includes those not kept.
	Runs  []entry `json:"runs,omitempty"`
	Count int     `json:"count,omitempty"`
	// Summary replaces what the first run's report says, once there is better.
	Summary *message `json:"summary,omitempty"`
	// Told is the cause that the thread last explained in full.
	Told     string    `json:"told,omitempty"`
	Recovery *recovery `json:"recovery,omitempty"`
	Resolved time.Time `json:"resolved,omitzero"`
	Ack      *ack      `json:"ack,omitempty"`

	// Opened is when it came to wait for a place, and Active when it last took in a run.
	Opened time.Time `json:"opened"`
	Active time.Time `json:"active"`
	// Storm is the storm that a failure is counted in, and Listed says that the
	// storm's thread has named it.
	Storm  string `json:"storm,omitempty"`
	Listed bool   `json:"listed,omitempty"`
	// Own says that it gets a message of its own. A failure has neither Own nor
	// Storm while it is held, and both when it proves unrelated to its storm.
	Own bool `json:"own,omitempty"`
	// Dropped says that it will never be posted: it was muted, or refused.
	Dropped bool `json:"dropped,omitempty"`
	// Mentioned lists the groups that a storm has called.
	Mentioned []string `json:"mentioned,omitempty"`

	Due     time.Time   `json:"due,omitzero"`
	Ref     *chat.Ref   `json:"ref,omitempty"`
	Thread  *chat.Place `json:"thread,omitempty"`
	Shown   string      `json:"shown,omitempty"` // a digest of the message as last sent
	Replies int         `json:"replies,omitempty"`
	// Reposted says that the message was posted anew, after its thread was refused.
	Reposted bool `json:"reposted,omitempty"`
}

// entry is a run as a notice last saw it.
type entry struct {
	run
	// Twin is a report without an application id that was taken for this same run.
	Twin string `json:"twin,omitempty"`
}

type recovery struct {
	Run string    `json:"run"`
	At  time.Time `json:"at"`
	// Text completes "Recovered: ".
	Text string `json:"text"`
	// Compared says that the thread has the figures before and after.
	Compared bool `json:"compared,omitempty"`
}

type ack struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
}

type reply struct {
	Number  int      `json:"number"`
	Message *message `json:"message"`
}

func (t *notice) open() bool { return len(t.Runs) > 0 && t.Recovery == nil && !t.Dropped }

// held reports whether a failure still waits to be grouped.
func (t *notice) held() bool { return t.Kind == failure && !t.Own && t.Storm == "" && !t.Dropped }

func (t *notice) last() *entry { return &t.Runs[len(t.Runs)-1] }

func (t *notice) entryOf(runID string) *entry {
	if i := slices.IndexFunc(t.Runs, func(e entry) bool { return e.ID == runID }); i >= 0 {
		return &t.Runs[i]
	}
	return nil
}

// update is one transaction's view of the outbox.
type update struct {
	*Notifier
	tx  *store.Tx
	now time.Time
	// all caches the routes and watches, and mutes the mutes.
	all   []audience
	mutes []*mute
}

func (n *Notifier) newUpdate(tx *store.Tx) *update {
	return &update{Notifier: n, tx: tx, now: time.Now()}
}

func (u *update) audiences() []audience {
	if u.all == nil {
		u.all = append([]audience{}, u.routes...)
		for _, w := range store.Entries[watch](u.tx, watchEntries) {
			u.all = append(u.all, w.audience())
		}
	}
	return u.all
}

// newNotice saves it at once, since tags and replies refer to its row.
func (u *update) newNotice(k kind, w where, mention string) *notice {
	t := &notice{ID: newID(), Kind: k, Where: w, Mention: mention, Opened: u.now, Active: u.now, Own: k != failure}
	u.save(t)
	return t
}

func (u *update) save(t *notice) {
	u.tx.SaveNotice(store.NoticeRow{ID: t.ID, Channel: t.Where.channel(), Storm: t.Storm, Active: t.Active, Due: t.Due}, t)
}

// changed saves a notice and has delivery look at it, and at its storm.
func (u *update) changed(t *notice) {
	switch {
	case t.held():
		t.Due = t.Opened.Add(u.config.Window)
	case t.Own && !t.Dropped:
		t.Due = earliest(t.Due, u.now)
	}
	u.save(t)
	if t.Storm == "" {
		return
	}
	if s := store.Notice[notice](u.tx, t.Storm); s != nil && (s.Due.IsZero() || s.Due.After(u.now.Add(stormEditGap))) {
		s.Due = u.now.Add(stormEditGap)
		u.save(s)
	}
}

// say queues messages for the notice's thread. The caller saves the notice.
func (u *update) say(t *notice, messages ...chat.Message) {
	for _, m := range messages {
		t.Replies++
		u.tx.AddReply(t.ID, t.Replies, reply{t.Replies, pack(m)})
	}
}

// tell posts messages once. In a channel the rest go in the first one's thread.
func (u *update) tell(w where, first chat.Message, rest ...chat.Message) {
	t := u.newNotice(note, w, "")
	t.Summary = pack(first)
	u.say(t, rest...)
	u.changed(t)
}
