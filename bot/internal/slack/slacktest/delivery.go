package slacktest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

const maxSockets = 10

type socket struct{ *websocket.Conn }

type envelope struct {
	ID      string `json:"envelope_id"`
	Type    string `json:"type"`
	Payload object `json:"payload"`
	Retry   int    `json:"retry_attempt"`

	sent time.Time
	on   *socket
}

// deliver sends the payload that build makes under the lock. An event waits in
// line for a connection; a person with a command waits for the bot to be there.
func (s *Server) deliver(kind string, build func() object) {
	var e *envelope
	var requestURL string
	s.Until("a connection", func() bool {
		if s.Connections == 0 && (kind != "events_api" || s.httpMode) {
			return false
		}
		e, requestURL = &envelope{ID: "envelope-" + s.next(), Type: kind, Payload: build()}, s.requestURL
		if !s.httpMode {
			s.unacked[e.ID] = e
			s.send(e)
		}
		return true
	})
	if requestURL != "" {
		s.request(requestURL, e)
	}
}

// send gives an envelope to one of the connections, as Slack does.
func (s *Server) send(e *envelope) {
	if len(s.sockets) > 0 {
		e.on, e.sent = s.sockets[0], time.Now()
		s.sockets = append(s.sockets[1:], e.on)
		e.on.write(e)
	}
}

func (c *socket) write(frame any) {
	_ = c.SetWriteDeadline(time.Now().Add(10 * time.Second))
	_ = c.WriteJSON(frame) // the reader notices a broken connection
}

// resend retries the events that no live connection holds. Commands and clicks are not retried.
func (s *Server) resend() {
	for _, id := range slices.Sorted(maps.Keys(s.unacked)) {
		switch e := s.unacked[id]; {
		case slices.Contains(s.sockets, e.on):
		case e.Type == "events_api":
			e.Retry++
			s.send(e)
		default:
			delete(s.unacked, id)
		}
	}
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	c := &socket{conn}
	defer s.Do(func() { s.drop(c) })
	s.Do(func() {
		if len(s.sockets) == maxSockets || s.Outage {
			c.write(object{"type": "disconnect", "reason": "too_many_websockets"})
			return
		}
		s.sockets = append(s.sockets, c)
		s.Connections = len(s.sockets)
		c.write(object{"type": "hello", "num_connections": len(s.sockets)})
		s.resend()
	})
	go func() {
		for c.WriteControl(websocket.PingMessage, nil, time.Now().Add(time.Minute)) == nil {
			select {
			case <-time.After(5 * time.Second):
			case <-r.Context().Done():
				return
			}
		}
	}()
	for {
		var ack envelope
		if c.ReadJSON(&ack) != nil {
			return
		}
		s.Do(func() {
			if e := s.unacked[ack.ID]; e != nil {
				s.Acked(e.sent)
				delete(s.unacked, ack.ID)
			}
		})
	}
}

func (s *Server) drop(c *socket) {
	c.Close()
	s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == c })
	s.Connections = len(s.sockets)
	s.resend()
}

// Disconnect implements chattest.Fake.
func (s *Server) Disconnect() {
	s.Do(func() {
		for _, c := range s.sockets {
			c.Close()
		}
		if !s.httpMode {
			s.sockets, s.Connections = nil, 0
		}
	})
}

// Refresh asks every connection to redial, as Slack does every few hours.
func (s *Server) Refresh() {
	s.Do(func() {
		for _, c := range s.sockets {
			c.write(object{"type": "disconnect", "reason": "refresh_requested"})
		}
		s.sockets, s.Connections = nil, 0
	})
}

// request delivers in HTTP mode. It tries again while the bot is starting.
func (s *Server) request(requestURL string, e *envelope) {
	encoded, _ := json.Marshal(e.Payload)
	body, contentType := string(encoded), "application/json"
	if e.Type != "events_api" {
		form := url.Values{"payload": {body}}
		if e.Type == "slash_commands" {
			clear(form)
			for key, value := range e.Payload {
				form.Set(key, fmt.Sprint(value))
			}
		}
		body, contentType = form.Encode(), "application/x-www-form-urlencoded"
	}
	var outcome any
	for range 200 {
		request, err := http.NewRequest(http.MethodPost, requestURL, strings.NewReader(body))
		if err != nil {
			s.T.Errorf("bad request URL: %v", err)
			return
		}
		request.Header = Sign(body, time.Now())
		request.Header.Set("Content-Type", contentType)
		sent := time.Now()
		response, err := s.http.Client().Do(request)
		if outcome = err; err == nil {
			response.Body.Close()
			if response.StatusCode == http.StatusOK {
				s.Do(func() { s.Acked(sent) })
				return
			}
			if outcome = response.Status; response.StatusCode != http.StatusServiceUnavailable {
				break
			}
		}
		time.Sleep(50 * time.Millisecond)
	}
	s.T.Errorf("the bot did not accept a signed request: %v", outcome)
}

// Sign returns the headers with which Slack would send body at the given time.
func Sign(body string, at time.Time) http.Header {
	mac := hmac.New(sha256.New, []byte(signingSecret))
	fmt.Fprintf(mac, "v0:%d:%s", at.Unix(), body)
	return http.Header{
		"X-Slack-Request-Timestamp": {fmt.Sprint(at.Unix())},
		"X-Slack-Signature":         {fmt.Sprintf("v0=%x", mac.Sum(nil))},
	}
}
