package history

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	krb "github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/spnego"

	"github.com/sparkdiag/sparkdiag/diagnose/history/internal/rest"
)

// ticketReuse is how long tickets are kept before the keytab or cache is read
// again. It is far below any realm's ticket lifetime.
const ticketReuse = 5 * time.Minute

// negotiator answers a server's Negotiate challenge, once. The library's own
// HTTP client loops for ever on a server that keeps answering 401.
type negotiator struct {
	settings Kerberos
	realms   *config.Config
	next     http.RoundTripper

	turn     chan struct{} // a lock that a cancelled request can stop waiting for
	client   *krb.Client
	loadedAt time.Time
}

func newNegotiator(settings Kerberos, host string, next http.RoundTripper) (*negotiator, error) {
	if (settings.Keytab == "") == (settings.Cache == "") {
		return nil, errors.New("set either keytab and principal, or cache")
	}
	if settings.Keytab != "" && settings.Principal == "" {
		return nil, errors.New("keytab needs a principal: klist -k lists those that it holds")
	}
	settings.Service, _, _ = strings.Cut(cmp.Or(settings.Service, "HTTP/"+strings.ToLower(host)), "@")
	realms, err := config.Load(cmp.Or(settings.Config, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil && !errors.As(err, new(config.UnsupportedDirective)) {
		return nil, err
	}
	n := &negotiator{settings: settings, realms: realms, next: next, turn: make(chan struct{}, 1)}
	if settings.Keytab != "" {
		// A cache may appear later, when a sidecar first runs kinit.
		_, err = n.load()
		return n, err
	}
	return n, nil
}

func (n *negotiator) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := n.next.RoundTrip(req)
	if err != nil || !asksToNegotiate(resp) || req.Body != nil {
		return resp, err
	}
	resp.Body.Close()

	// The library takes no context, and a silent KDC holds it for many seconds.
	signed := req.Clone(req.Context())
	done := make(chan error, 1)
	select {
	case n.turn <- struct{}{}:
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
	go func() {
		defer func() { <-n.turn }()
		done <- n.sign(signed)
	}()
	select {
	case err = <-done:
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
	if err != nil {
		return nil, rest.Problem(fmt.Sprintf("needs a Kerberos ticket for %s, and I could not get one. %s (%v)", n.settings.Service, n.advice(err), err))
	}
	return n.next.RoundTrip(signed)
}

func asksToNegotiate(resp *http.Response) bool {
	challenges := strings.Join(resp.Header.Values("WWW-Authenticate"), ",")
	return resp.StatusCode == http.StatusUnauthorized && strings.Contains(strings.ToLower(challenges), "negotiate")
}

func (n *negotiator) sign(req *http.Request) (err error) {
	if n.client == nil || time.Since(n.loadedAt) > ticketReuse {
		n.forget()
		if n.client, err = n.load(); err != nil {
			return err
		}
		n.loadedAt = time.Now()
	}
	if err = spnego.SetSPNEGOHeader(n.client, req, n.settings.Service); err != nil {
		n.forget()
	}
	return err
}

func (n *negotiator) forget() {
	if n.client != nil {
		n.client.Destroy()
		n.client = nil
	}
}

func (n *negotiator) load() (client *krb.Client, err error) {
	path := cmp.Or(n.settings.Keytab, strings.TrimPrefix(n.settings.Cache, "FILE:"))
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// The library's parsers index past the end of a damaged file, and their
	// errors quote its bytes, which are keys.
	damaged := fmt.Errorf("%s is damaged, or is not the kind of file that its setting names", path)
	defer func() {
		if recover() != nil {
			client, err = nil, damaged
		}
	}()
	// Active Directory does not support FAST negotiation.
	noFAST := krb.DisablePAFXFAST(true)
	if n.settings.Keytab == "" {
		var cache credentials.CCache
		if cache.Unmarshal(content) != nil {
			return nil, damaged
		}
		return krb.NewFromCCache(&cache, n.realms, noFAST)
	}
	keys := keytab.New()
	if keys.Unmarshal(content) != nil {
		return nil, damaged
	}
	user, realm, _ := strings.Cut(n.settings.Principal, "@")
	return krb.NewWithKeytab(user, cmp.Or(realm, n.realms.LibDefaults.DefaultRealm), keys, n.realms, noFAST), nil
}

func (n *negotiator) advice(err error) string {
	switch text := err.Error(); {
	case strings.Contains(text, "KDC_ERR_S_PRINCIPAL_UNKNOWN"):
		return "The KDC does not know that service: set kerberos.service."
	case strings.Contains(text, "Networking_Error"):
		return "The KDC did not answer: check kerberos.config."
	case n.settings.Cache != "":
		return "Run kinit to refresh kerberos.cache."
	}
	return "Check kerberos.keytab and kerberos.principal with kinit -kt."
}
