package history

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"strings"
)

// Server says where a History Server or a live driver UI is, and how to sign in.
type Server struct {
	// Name defaults to the URL's host.
	Name string `mapstructure:"name"`
	// URL may have a path prefix, as behind Knox.
	URL string `mapstructure:"url"`
	// PublicURL is where people's browsers reach the server, if not at URL.
	PublicURL string `mapstructure:"public_url"`

	// Choose at most one of basic, bearer and Kerberos.
	Username string `mapstructure:"username"`
	Password string `mapstructure:"password" json:"-"`
	Token    string `mapstructure:"token" json:"-"`
	// TokenFile is read for every request, so that the token can be rotated.
	TokenFile string   `mapstructure:"token_file"`
	Kerberos  Kerberos `mapstructure:"kerberos"`

	Headers []Pair `mapstructure:"headers"`
	Cookies []Pair `mapstructure:"cookies"`

	// CAFile holds PEM certificates to trust besides the system's.
	CAFile   string `mapstructure:"ca_file"`
	CertFile string `mapstructure:"cert_file"`
	KeyFile  string `mapstructure:"key_file"`
	// Proxy is an http, https or socks5 URL. It defaults to HTTPS_PROXY,
	// HTTP_PROXY and NO_PROXY.
	Proxy string `mapstructure:"proxy" json:"-"`
}

// Pair is a header or a cookie. A map would not do: config loaders lower-case
// its keys, and cookie names are case-sensitive.
type Pair struct {
	Name  string `mapstructure:"name"`
	Value string `mapstructure:"value" json:"-"`
}

// Kerberos turns on SPNEGO, from either a keytab or a ticket cache.
type Kerberos struct {
	Keytab string `mapstructure:"keytab"`
	// Principal goes with Keytab, as user or user@REALM.
	Principal string `mapstructure:"principal"`
	// Cache is a ticket cache file, which something else must keep fresh.
	Cache string `mapstructure:"cache"`
	// Config defaults to $KRB5_CONFIG, then /etc/krb5.conf.
	Config string `mapstructure:"config"`
	// Service defaults to HTTP/ and the URL's host.
	Service string `mapstructure:"service"`
}

// String names the server and leaves out its credentials.
func (s Server) String() string {
	if s.Name != "" {
		return s.Name
	}
	if address, err := parseAddress("url", s.URL); err == nil {
		return address.Host
	}
	return "without a name"
}

// LogValue keeps credentials out of logs.
func (s Server) LogValue() slog.Value { return slog.StringValue(s.String()) }

// parseAddress never quotes the address, which may hold a password.
func parseAddress(key, raw string) (*url.URL, error) {
	raw = strings.TrimSpace(raw)
	if raw == "" {
		return nil, errors.New(key + " is missing: give an address such as https://history.example.com:18080")
	}
	address, err := url.Parse(raw)
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("%s is not a web address: start it with http:// or https://, as in https://history.example.com:18080", key)
	}
	return address, nil
}

// pageBelowRoot matches what people copy along with a server's address.
var pageBelowRoot = regexp.MustCompile(`/(api/v1(/applications(/.*)?)?|history/(application_|app-|local-|spark-(application-)?[0-9a-f]{13}).*|jobs|stages|executors|SQL)?/*$`)

// uiRoot returns the root of the web UI, without credentials or a trailing slash.
func uiRoot(address *url.URL) *url.URL {
	return &url.URL{Scheme: address.Scheme, Host: address.Host, Path: pageBelowRoot.ReplaceAllString(address.Path, "")}
}

// hostPort is the same for two spellings of one address.
func hostPort(address *url.URL) string {
	port := address.Port()
	switch {
	case port != "":
	case address.Scheme == "https":
		port = "443"
	default:
		port = "80"
	}
	return strings.ToLower(address.Hostname()) + ":" + port
}
