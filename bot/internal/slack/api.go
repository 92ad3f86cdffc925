package slack

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/sparkdiag/sparkdiag/bot/internal/chat"
	"github.com/sparkdiag/sparkdiag/bot/internal/chat/wire"
)

const maxAltText = 1000

// api is the wire.Transport of the Web API.
type api struct {
	client *slackgo.Client
	http   *http.Client
	base   *url.URL
	gate   wire.Gate
}

func (a *api) call(ctx context.Context, lane string, request func() error) error {
	return a.gate.Do(ctx, lane, func() (time.Duration, error) { return 0, explain(request()) })
}

func content(p wire.Post) slackgo.MsgOption {
	return slackgo.MsgOptionCompose(
		slackgo.MsgOptionBlocks(blocks(p, "")...),
		slackgo.MsgOptionText(preview(p), false),
		slackgo.MsgOptionParse(false),
	)
}

func (a *api) Create(ctx context.Context, to chat.Place, p wire.Post) (chat.Ref, error) {
	options := []slackgo.MsgOption{content(p), slackgo.MsgOptionDisableMarkdown(),
		slackgo.MsgOptionDisableLinkUnfurl(), slackgo.MsgOptionDisableMediaUnfurl()}
	if to.Thread != "" {
		options = append(options, slackgo.MsgOptionTS(to.Thread))
	}
	var channel, ts string
	err := a.call(ctx, "post "+to.Channel, func() (err error) {
		channel, ts, err = a.client.PostMessageContext(ctx, to.Channel, options...)
		return err
	})
	if to.Thread != "" && wire.Refused(err, "restricted_action_non_threadable_channel", "cannot_reply_to_message") {
		return a.Create(ctx, chat.Place{Channel: to.Channel}, p)
	}
	if err != nil {
		return chat.Ref{}, err
	}
	return chat.Ref{Place: chat.Place{Channel: cmp.Or(channel, to.Channel), Thread: to.Thread}, ID: ts}, nil
}

func (a *api) Replace(ctx context.Context, ref chat.Ref, p wire.Post) error {
	return a.call(ctx, "update "+ref.Channel, func() error {
		_, _, _, err := a.client.UpdateMessageContext(ctx, ref.Channel, ref.ID, content(p))
		return err
	})
}

func (a *api) Delete(ctx context.Context, ref chat.Ref) error {
	return a.call(ctx, "delete "+ref.Channel, func() error {
		_, _, err := a.client.DeleteMessageContext(ctx, ref.Channel, ref.ID)
		return err
	})
}

func (a *api) Upload(ctx context.Context, to chat.Place, f wire.File) error {
	return a.call(ctx, "upload "+to.Channel+to.Thread, func() error {
		_, err := a.client.UploadFileContext(ctx, slackgo.UploadFileParameters{
			Reader:          bytes.NewReader(f.Data),
			FileSize:        len(f.Data),
			Filename:        f.Name,
			Title:           f.Name,
			AltTxt:          wire.Clip(f.Alt, maxAltText),
			Channel:         to.Channel,
			ThreadTimestamp: to.Thread,
		})
		return err
	})
}

// Thread makes no call: any message can be replied to, and a reply has no thread of its own.
func (a *api) Thread(_ context.Context, ref chat.Ref, _ string) (chat.Place, error) {
	return chat.Place{Channel: ref.Channel, Thread: cmp.Or(ref.Thread, ref.ID)}, nil
}

// openForm does not wait out a rate limit, as a trigger lasts only 3 seconds.
func (a *api) openForm(ctx context.Context, trigger, title string, c click) error {
	_, err := a.client.OpenViewContext(ctx, trigger, form(cmp.Or(title, "sparkdiag"), c))
	return explain(err)
}

// owns reports whether an address from a payload is Slack's.
func (a *api) owns(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	return u.Scheme == a.base.Scheme && u.Host == a.base.Host ||
		u.Scheme == "https" && (strings.HasSuffix(u.Host, ".slack.com") || strings.HasSuffix(u.Host, ".slack-gov.com"))
}
