package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sparkdiag/sparkdiag/bot/internal/notify"
	"github.com/sparkdiag/sparkdiag/diagnose/history"
)

// A ResourceManager keeps 1,000 to 10,000 finished applications, of a few kB each.
const maxYARNReply = 128 << 20

// resourceManager reads Hadoop's Cluster Applications API.
type resourceManager struct {
	client         *http.Client
	server         string
	url, publicURL string
}

func yarnSource(config history.Server, servers []string) (source, error) {
	if config.Name == "" && len(servers) == 1 {
		config.Name = servers[0]
	}
	if len(servers) > 0 && !slices.Contains(servers, config.Name) {
		return source{}, fmt.Errorf("name must be that of the server which holds this cluster's logs: one of %s", strings.Join(servers, ", "))
	}
	client, err := config.HTTPClient()
	if err != nil {
		return source{}, err
	}
	m := resourceManager{client, config.Name, strings.TrimRight(config.URL, "/"), strings.TrimRight(cmp.Or(config.PublicURL, config.URL), "/")}
	if len(servers) == 0 {
		m.server = ""
	}
	return source{notify.YARN, m.server, "yarn " + m.server, m.list}, nil
}

type yarnApp struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	User         string `json:"user"`
	Queue        string `json:"queue"`
	State        string `json:"state"`
	FinalStatus  string `json:"finalStatus"`
	Diagnostics  string `json:"diagnostics"`
	FinishedTime int64  `json:"finishedTime"`
}

func (m resourceManager) list(ctx context.Context, since time.Time) ([]notify.Event, error) {
	query := url.Values{
		"states":            {"FINISHED,FAILED,KILLED"},
		"applicationTypes":  {"SPARK"},
		"finishedTimeBegin": {strconv.FormatInt(since.UnixMilli(), 10)},
	}
	apps, err := m.get(ctx, m.url+"/ws/v1/cluster/apps?"+query.Encode())
	if err != nil {
		return nil, err
	}
	events := make([]notify.Event, len(apps))
	for i, app := range apps {
		events[i] = notify.Event{
			Key:    fmt.Sprintln("yarn", m.server, app.ID),
			Source: notify.YARN, Status: app.status(), At: time.UnixMilli(app.FinishedTime),
			Server: m.server, AppID: app.ID, Name: app.Name, User: app.User, Queue: app.Queue,
			Message: app.Diagnostics, URL: m.publicURL + "/cluster/app/" + url.PathEscape(app.ID),
		}
	}
	return events, nil
}

// status needs both fields: state is YARN's view, and finalStatus the
// application's own. A driver that throws ends as FINISHED and FAILED.
func (a yarnApp) status() notify.Status {
	switch {
	case a.State == "KILLED" || a.FinalStatus == "KILLED":
		return notify.Killed
	case a.State == "FAILED" || a.FinalStatus == "FAILED":
		return notify.Failed
	case a.FinalStatus == "SUCCEEDED":
		return notify.Succeeded
	}
	return notify.Ended
}

func (m resourceManager) get(ctx context.Context, address string) ([]yarnApp, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := m.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("the ResourceManager did not answer: %w", failure.Err)
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return nil, fmt.Errorf("the ResourceManager answered %s; check the credentials under watch.yarn", response.Status)
	case code != http.StatusOK:
		return nil, fmt.Errorf("the ResourceManager answered %s; check that url is its web address, usually on port 8088", response.Status)
	}
	// With no applications, "apps" is null or {}.
	var reply struct {
		Apps struct {
			App []yarnApp `json:"app"`
		} `json:"apps"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxYARNReply)).Decode(&reply); err != nil {
		return nil, fmt.Errorf("the ResourceManager's answer is a login page, cut off or over %d MiB: %w", maxYARNReply>>20, err)
	}
	return reply.Apps.App, nil
}
