package postgres

import (
	"context"
	"crypto/tls"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const remoteHost = "db.test"

// openAs takes any host for 127.0.0.1.
func openAs(t *testing.T, settings Settings, user, password string) *Server {
	t.Helper()
	server := open(t, settings, user, password)
	server.config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{"127.0.0.1"}, nil }
	return server
}

// impostor answers every login with ask, and notes whether the client went on. With no certificate it offers no TLS.
func impostor(t *testing.T, certificate *tls.Certificate, ask pgproto3.BackendMessage) (port int, answered *atomic.Bool) {
	answered = new(atomic.Bool)
	return listen(t, func(client net.Conn) {
		backend := pgproto3.NewBackend(client, client)
		hello, err := backend.ReceiveStartupMessage()
		if _, wantsTLS := hello.(*pgproto3.SSLRequest); wantsTLS {
			if certificate == nil {
				_, _ = client.Write([]byte("N"))
				return
			}
			_, _ = client.Write([]byte("S"))
			client = tls.Server(client, &tls.Config{Certificates: []tls.Certificate{*certificate}})
			backend = pgproto3.NewBackend(client, client)
			_, err = backend.ReceiveStartupMessage()
		}
		if err != nil {
			return
		}
		backend.Send(ask)
		if _, admitted := ask.(*pgproto3.AuthenticationOk); admitted {
			backend.Send(&pgproto3.ReadyForQuery{TxStatus: 'I'})
		}
		_ = backend.Flush()
		if n, _ := client.Read(make([]byte, 1)); n > 0 {
			answered.Store(true)
			backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: invalidAuthorization, Message: "thank you"})
			_ = backend.Flush()
		}
	}).Port, answered
}

func TestAServerProvesItselfBeforeItGetsAPassword(t *testing.T) {
	home := t.TempDir()
	authority, key, err := acctest.WriteCertificate(home)
	must(t, err)
	pair, err := tls.LoadX509KeyPair(authority, key)
	must(t, err)
	stranger, _, err := acctest.WriteCertificate(t.TempDir())
	must(t, err)
	must(t, os.WriteFile(filepath.Join(home, ".pg_service.conf"), []byte("[old]\nsslmode=prefer\n"), 0o600))
	var (
		clearText = &pgproto3.AuthenticationCleartextPassword{}
		md5       = &pgproto3.AuthenticationMD5Password{}
		scram     = &pgproto3.AuthenticationSASL{AuthMechanisms: []string{"SCRAM-SHA-256"}}
		trust     = &pgproto3.AuthenticationOk{}
	)
	for name, c := range map[string]struct {
		host, mode, authority, variable string
		certificate                     *tls.Certificate
		ask                             pgproto3.BackendMessage
		refusal                         string // empty if the server gets its answer
	}{
		"remote, no TLS":                  {host: remoteHost, ask: scram, refusal: `sslmode = "disable"`},
		"remote, clear text":              {host: remoteHost, certificate: &pair, ask: clearText, refusal: "did not prove"},
		"remote, MD5":                     {host: remoteHost, certificate: &pair, ask: md5, refusal: "ssl_root_cert"},
		"remote, unbound SCRAM":           {host: remoteHost, certificate: &pair, ask: scram, refusal: `sslmode = "require"`},
		"remote, no login":                {host: remoteHost, certificate: &pair, ask: trust, refusal: "did not prove"},
		"another host's certificate":      {host: remoteHost, authority: authority, certificate: &pair, ask: clearText, refusal: "verify-ca"},
		"loopback, clear text":            {host: "127.0.0.1", ask: clearText, refusal: "in clear text"},
		"loopback, clear text in TLS":     {host: "localhost", certificate: &pair, ask: clearText, refusal: "in clear text"},
		"loopback, another method barred": {host: "localhost", variable: "PGREQUIREAUTH=!md5", ask: clearText, refusal: "in clear text"},
		"another authority":               {host: "localhost", authority: stranger, certificate: &pair, ask: md5, refusal: "is not trusted"},
		"an authority and no TLS":         {host: "localhost", variable: "PGSSLROOTCERT=" + authority, ask: md5, refusal: "refused TLS"},
		"loopback, MD5":                   {host: "localhost", ask: md5},
		"loopback, SCRAM":                 {host: "127.0.0.1", ask: scram},
		"verified":                        {host: "localhost", authority: authority, certificate: &pair, ask: clearText},
		"chosen verify-ca":                {host: remoteHost, mode: "verify-ca", authority: authority, certificate: &pair, ask: clearText},
		"chosen require":                  {host: remoteHost, mode: "require", certificate: &pair, ask: clearText},
		"chosen in a variable":            {host: remoteHost, variable: "PGSSLMODE=disable", ask: clearText},
		"chosen in a service":             {host: remoteHost, variable: "PGSERVICE=old", ask: clearText},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HOME", home)
			for _, variable := range []string{"PGSSLMODE", "PGSSLROOTCERT", "PGSERVICE", "PGSERVICEFILE", "PGREQUIREAUTH", "PGCHANNELBINDING"} {
				t.Setenv(variable, "")
			}
			if variable, value, set := strings.Cut(c.variable, "="); set {
				t.Setenv(variable, value)
			}
			port, answered := impostor(t, c.certificate, c.ask)
			server := openAs(t, Settings{Address: Address{c.host, port}, SSLMode: c.mode, SSLRootCert: c.authority}, "admin", "admin")
			_, err := driverOf(server, "shop").Read(t.Context())
			if c.refusal != "" {
				wantError(t, err, secret.Unreachable, c.refusal)
				if refused, err := server.loginRefused(t.Context(), "shop", secret.NewValue("shop")); refused || err == nil {
					t.Errorf("the test login gave a verdict: %t", refused)
				}
			}
			if answered.Load() != (c.refusal == "") {
				t.Errorf("the server got an answer: %t, and the error is %v", answered.Load(), err)
			}
		})
	}
}

func TestAccARealServerProvesItselfByChannelBindingOrItsCertificate(t *testing.T) {
	pg := acctest.NewPostgres(t, acctest.PostgresOptions{TLS: true, HBA: "host all plain all password\nhost all all all scram-sha-256\n"})
	pg.SQL(t, "CREATE ROLE admin LOGIN CREATEROLE PASSWORD 'admin'; CREATE ROLE plain LOGIN PASSWORD 'plain'")
	home := t.TempDir()
	t.Setenv("HOME", home)
	remote, local := Settings{Address: Address{remoteHost, pg.Port}}, Settings{Address: Address{"localhost", pg.Port}}

	bound := openAs(t, remote, "admin", "admin")
	role := create(t, bound, Spec{}, secret.NewValue("right"))
	must(t, driverOf(bound, role.Name).CheckComparable(t.Context()))
	for password, want := range map[string]bool{"right": false, "wrong": true} {
		if differs, err := driverOf(bound, role.Name).PasswordDiffers(t.Context(), secret.NewValue(password)); err != nil || differs != want {
			t.Errorf("for the %s password, differs is %t: %v", password, differs, err)
		}
	}
	_, err := driverOf(bound, "plain").PasswordDiffers(t.Context(), secret.NewValue("plain"))
	wantError(t, err, secret.Unsupported, notScram)
	_, err = driverOf(openAs(t, remote, "plain", "plain"), role.Name).Read(t.Context())
	wantError(t, err, secret.Unreachable, "did not prove")
	_, err = driverOf(openAs(t, local, "plain", "plain"), role.Name).Read(t.Context())
	wantError(t, err, secret.Unreachable, "in clear text")

	t.Log("an authority that is trusted by default is proof enough")
	must(t, os.Mkdir(filepath.Join(home, ".postgresql"), 0o700))
	must(t, os.Symlink(pg.CACertFile, filepath.Join(home, ".postgresql", "root.crt")))
	_, err = driverOf(openAs(t, local, "plain", "plain"), role.Name).Read(t.Context())
	must(t, err)
}
