package history

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/sparkdiag/sparkdiag/diagnose/history/internal/rest"
)

// signIn wraps a transport so that it adds the server's credentials.
func (s Server) signIn(address *url.URL, next http.RoundTripper) (http.RoundTripper, error) {
	if address.User != nil && s.Username == "" {
		s.Username = address.User.Username()
		s.Password, _ = address.User.Password()
	}
	if err := s.checkCredentials(); err != nil {
		return nil, err
	}
	if s.Kerberos != (Kerberos{}) {
		var err error
		if next, err = newNegotiator(s.Kerberos, address.Hostname(), next); err != nil {
			return nil, fmt.Errorf("kerberos: %w", err)
		}
	}
	return signer{s, next}, nil
}

// checkCredentials never quotes a value.
func (s Server) checkCredentials() error {
	var ways []string
	for _, way := range []struct {
		key string
		set bool
	}{{"username", s.Username != ""}, {"token", s.Token != ""}, {"token_file", s.TokenFile != ""}, {"kerberos", s.Kerberos != Kerberos{}}} {
		if way.set {
			ways = append(ways, way.key)
		}
	}
	if len(ways) > 1 {
		return fmt.Errorf("%s are different ways to sign in: keep one", strings.Join(ways, " and "))
	}
	if s.Password != "" && s.Username == "" {
		return errors.New("password needs a username")
	}
	for i, header := range s.Headers {
		if !httpguts.ValidHeaderFieldName(header.Name) || !httpguts.ValidHeaderFieldValue(strings.TrimSpace(header.Value)) {
			return fmt.Errorf("header %d needs a name without spaces or a colon, and a value on one line", i+1)
		}
	}
	for i, cookie := range s.Cookies {
		if parsed, err := http.ParseCookie(cookie.Name + "=" + strings.TrimSpace(cookie.Value)); err != nil || len(parsed) != 1 || parsed[0].Name != cookie.Name {
			return fmt.Errorf("cookie %d needs a plain name, and a value on one line without a semicolon", i+1)
		}
	}
	_, err := s.bearer()
	return err
}

func (s Server) bearer() (string, error) {
	token := s.Token
	if s.TokenFile != "" {
		content, err := os.ReadFile(s.TokenFile)
		if err != nil {
			return "", fmt.Errorf("token_file: %w", err)
		}
		token = strings.TrimPrefix(string(content), "\ufeff")
	}
	token = strings.TrimPrefix(strings.TrimSpace(token), "Bearer ")
	if s.TokenFile != "" && token == "" {
		return "", fmt.Errorf("token_file %s is empty", s.TokenFile)
	}
	if !httpguts.ValidHeaderFieldValue(token) {
		return "", errors.New("the token must be one line of text")
	}
	return token, nil
}

type signer struct {
	server Server
	next   http.RoundTripper
}

func (s signer) RoundTrip(req *http.Request) (*http.Response, error) {
	token, err := s.server.bearer()
	if err != nil {
		return nil, rest.Problem(fmt.Sprintf("needs a token that I could not read (%v).", err))
	}
	req = req.Clone(req.Context())
	for _, header := range s.server.Headers {
		req.Header.Add(header.Name, strings.TrimSpace(header.Value))
	}
	if host := req.Header.Get("Host"); host != "" {
		req.Host = host
	}
	for _, cookie := range s.server.Cookies {
		// One that the server has since renewed is already there, from the jar.
		if _, err := req.Cookie(cookie.Name); err != nil {
			req.Header.Set("Cookie", strings.TrimPrefix(req.Header.Get("Cookie")+"; "+cookie.Name+"="+strings.TrimSpace(cookie.Value), "; "))
		}
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	} else if s.server.Username != "" {
		req.SetBasicAuth(s.server.Username, s.server.Password)
	}
	return s.next.RoundTrip(req)
}
