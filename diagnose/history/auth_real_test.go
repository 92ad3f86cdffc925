package history

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/service"
	"github.com/jcmturner/gokrb5/v8/spnego"

	"github.com/sparkdiag/sparkdiag/diagnose/history/internal/sparktest"
)

// bench runs real services out of one temporary folder.
type bench struct {
	t   *testing.T
	dir string
}

func newBench(t *testing.T) bench {
	if os.Getenv("SPARKDIAG_TEST_SERVICES") == "" {
		t.Skip("SPARKDIAG_TEST_SERVICES is not set")
	}
	return bench{t, t.TempDir()}
}

func (b bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b bench) write(name, content string) {
	if err := os.WriteFile(b.path(name), []byte(content), 0o600); err != nil {
		b.t.Fatal(err)
	}
}

func (b bench) command(script string) *exec.Cmd {
	cmd := exec.CommandContext(b.t.Context(), "sh", "-ec", script)
	cmd.Dir = b.dir
	cmd.Env = append(os.Environ(), "PATH="+os.Getenv("PATH")+":/usr/sbin", "KRB5_CONFIG="+b.path("krb5.conf"), "KRB5_KDC_PROFILE="+b.path("krb5.conf"))
	return cmd
}

func (b bench) run(script string) {
	if said, err := b.command(script).CombinedOutput(); err != nil {
		b.t.Fatalf("%s: %v\n%s", script, err, said)
	}
}

func (b bench) serve(command string, port int) {
	cmd := b.command("exec " + command + " >server.out 2>&1")
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if err := cmd.Start(); err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() { _ = cmd.Wait() })
	for range 300 {
		if conn, err := net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
			conn.Close()
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	said, _ := os.ReadFile(b.path("server.out"))
	b.t.Fatalf("%s did not start:\n%s", command, said)
}

// startRealm returns the settings of the user bot, whose ticket cache is the file "cache".
func (b bench) startRealm() Kerberos {
	port := sparktest.FreePort(b.t)
	b.write("krb5.conf", fmt.Sprintf(`[libdefaults]
 default_realm = LAB.TEST
 dns_lookup_kdc = false
 dns_lookup_realm = false
 udp_preference_limit = 1
[kdcdefaults]
 kdc_listen = 127.0.0.1:%d
 kdc_tcp_listen = 127.0.0.1:%[1]d
[realms]
 LAB.TEST = {
  kdc = 127.0.0.1:%[1]d
  database_name = %[2]s/principal
  key_stash_file = %[2]s/stash
 }
`, port, b.dir))
	b.run(`kdb5_util create -s -P master
		kadmin.local addprinc -randkey +requires_preauth bot; kadmin.local ktadd -k bot.keytab bot
		kadmin.local addprinc -randkey HTTP/localhost; kadmin.local ktadd -k http.keytab HTTP/localhost`)
	b.serve("krb5kdc -n", port)
	b.run("kinit -c cache -kt bot.keytab bot")
	return Kerberos{Keytab: b.path("bot.keytab"), Principal: "bot", Config: b.path("krb5.conf"), Service: "HTTP/localhost"}
}

func TestRealKerberos(t *testing.T) {
	b := newBench(t)
	good := b.startRealm()
	keys, err := keytab.Load(b.path("http.keytab"))
	if err != nil {
		t.Fatal(err)
	}
	// The library cannot read the minimal PAC of MIT's KDC.
	server := httptest.NewServer(spnego.SPNEGOKRB5Authenticate(http.HandlerFunc(answerVersion), keys, service.DecodePAC(false)))
	defer server.Close()
	cache, wrongService, wrongUser := Kerberos{Cache: b.path("cache"), Config: good.Config, Service: good.Service}, good, good
	wrongService.Service, wrongUser.Principal = "HTTP/elsewhere", "nobody"
	noCache := cache
	noCache.Cache = b.path("http.keytab")
	for settings, want := range map[Kerberos]string{
		good: "", cache: "", {}: "wants a Kerberos sign-in", wrongService: "set kerberos.service", wrongUser: "kinit -kt", noCache: "Run kinit",
	} {
		checkVersion(t, Server{URL: server.URL, Kerberos: settings}, want)
	}

	requests := 0
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests++
		w.Header().Set("WWW-Authenticate", "Negotiate")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	checkVersion(t, Server{URL: refusing.URL, Kerberos: good}, "HTTP 401")
	if refusing.Close(); requests != 2 {
		t.Errorf("a refusing server got %d requests", requests)
	}
}

func TestRealHistoryServerBehindKerberos(t *testing.T) {
	b := newBench(t)
	if jars, _ := filepath.Glob(sparktest.Home(t) + "/jars/hadoop-auth-*.jar"); len(jars) == 0 {
		t.Skip("this Spark has no hadoop-auth jar; 3.1 has")
	}
	settings := b.startRealm()
	const id, filter = "app-20261225174454-0000", "org.apache.hadoop.security.authentication.server.AuthenticationFilter"
	log, err := filepath.Abs("../../playbooks/lab/events/" + id + ".zstd")
	if err != nil {
		t.Fatal(err)
	}
	b.run("mkdir events; cp '" + log + "' events")
	param := "-Dspark." + filter + ".param."
	url := sparktest.HistoryServer(t, b.path("events"), 0, "-Djava.security.krb5.conf="+settings.Config, "-Dspark.ui.filters="+filter, param+"type=kerberos",
		param+"kerberos.principal=HTTP/localhost@LAB.TEST", param+"kerberos.keytab="+b.path("http.keytab"), param+"kerberos.name.rules=DEFAULT")
	client, err := NewClient(Server{URL: url, Kerberos: settings})
	if err != nil {
		t.Fatal(err)
	}
	app, err := client.Find(t.Context(), id, "")
	for deadline := time.Now().Add(time.Minute); err != nil && time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		app, err = client.Find(t.Context(), id, "")
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, options := range []Options{{Source: "api"}, {Source: "log"}} {
		if run, err := client.Load(t.Context(), app, options); err != nil || len(run.Stages) != 3 || len(run.Gaps) > 0 {
			t.Errorf("from the %s: %v", options.Source, err)
		}
	}
	checkVersion(t, Server{URL: url}, "wants a Kerberos sign-in")
}

func TestRealGateway(t *testing.T) {
	b := newBench(t)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/version" {
			_, _ = io.WriteString(w, "<html>")
			return
		}
		answerVersion(w, r)
	}))
	defer upstream.Close()
	port := sparktest.FreePort(t)
	b.run(`for name in server client; do
		openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout $name.key -out $name.pem -subj /CN=$name -addext subjectAltName=IP:127.0.0.1
		done; echo 'etl:{PLAIN}hunter2' > users`)
	var temporary strings.Builder
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		temporary.WriteString(kind + "_temp_path temp;\n")
	}
	b.write("nginx.conf", fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; events {}
		http { access_log off; %s server {
			listen 127.0.0.1:%d ssl; ssl_certificate server.pem; ssl_certificate_key server.key;
			ssl_client_certificate client.pem; ssl_verify_client on;
			location /gateway/cdp/spark3history/ { auth_basic knox; auth_basic_user_file users; proxy_pass %s/; }
		} }`, &temporary, port, upstream.URL))
	b.serve("nginx -e stderr -p . -c "+b.path("nginx.conf"), port)

	root := fmt.Sprintf("https://127.0.0.1:%d", port)
	for want, change := range map[string]func(*Server){
		"":                   func(*Server) {},
		"set ca_file":        func(s *Server) { s.CAFile = "" },
		"client certificate": func(s *Server) { s.CertFile, s.KeyFile = "", "" },
		"HTTP 401":           func(s *Server) { s.Password = "hunter22" },
		"path prefix":        func(s *Server) { s.URL = root },
		"needs https://":     func(s *Server) { s.URL = strings.Replace(s.URL, "https", "http", 1) },
	} {
		server := Server{
			URL: root + "/gateway/cdp/spark3history/", Username: "etl", Password: "hunter2",
			CAFile: b.path("server.pem"), CertFile: b.path("client.pem"), KeyFile: b.path("client.key"),
		}
		change(&server)
		checkVersion(t, server, want)
	}
}
