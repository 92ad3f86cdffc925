package history

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sparkdiag/sparkdiag/diagnose/history/internal/rest"
)

const (
	connectTimeout = 10 * time.Second
	maxRedirects   = 5
	maxHeaderBytes = 1 << 20
)

// HTTPClient returns a client that signs in as the Server says. It refuses any
// request or redirect to another scheme, host or port than the URL's. It has no
// timeout of its own: give each request a deadline.
func (s Server) HTTPClient() (*http.Client, error) {
	address, err := parseAddress("url", s.URL)
	if err != nil {
		return nil, err
	}
	next, err := s.transport()
	if err != nil {
		return nil, err
	}
	if next, err = s.signIn(address, next); err != nil {
		return nil, err
	}
	// Gateways and Hadoop's filter hand out a session cookie after the first request.
	jar, err := cookiejar.New(nil)
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: oneOrigin{address, next}, Jar: jar, CheckRedirect: limitRedirects}, nil
}

func limitRedirects(_ *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return rest.Problem("keeps redirecting, as a sign-in page does. Give it credentials that work without a browser.")
	}
	return nil
}

// oneOrigin stands in front of everything that adds a credential.
type oneOrigin struct {
	address *url.URL
	next    http.RoundTripper
}

func (o oneOrigin) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme == o.address.Scheme && hostPort(req.URL) == hostPort(o.address) {
		return o.next.RoundTrip(req)
	}
	if req.Body != nil {
		req.Body.Close()
	}
	return nil, rest.Problem(fmt.Sprintf("redirects to %s://%s, and I contact only configured servers. "+
		"If that is a sign-in page, give the server credentials that work without a browser; if the server has moved, change its url.",
		req.URL.Scheme, req.URL.Host))
}

func (s Server) transport() (http.RoundTripper, error) {
	trust, err := s.tlsConfig()
	if err != nil {
		return nil, err
	}
	proxy := http.ProxyFromEnvironment
	if s.Proxy != "" {
		address, err := url.Parse(strings.TrimSpace(s.Proxy))
		if err != nil || address.Host == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, address.Scheme) {
			return nil, errors.New("proxy is not an address: start it with http://, https:// or socks5://")
		}
		proxy = http.ProxyURL(address)
	}
	return &http.Transport{
		Proxy:                  proxy,
		DialContext:            (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:        trust,
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		MaxIdleConnsPerHost:    8,
		IdleConnTimeout:        25 * time.Second, // Jetty hangs up after 30
		MaxResponseHeaderBytes: maxHeaderBytes,
	}, nil
}

func (s Server) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{}
	if s.CAFile != "" {
		pem, err := os.ReadFile(s.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			return nil, fmt.Errorf("reading the system's certificates: %w", err)
		}
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_file %s holds no PEM certificate: export a Java truststore with keytool -exportcert -rfc", s.CAFile)
		}
	}
	if s.CertFile == "" && s.KeyFile == "" {
		return config, nil
	}
	if s.CertFile == "" || s.KeyFile == "" {
		return nil, errors.New("cert_file and key_file go together: set both, to the same file if it holds both")
	}
	// Read for each connection, since such certificates are often short-lived.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("cert_file and key_file: %w", err)
		}
		return &pair, nil
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}
