package mysql

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const remoteHost = "db.test"

// Every host in this package's tests is 127.0.0.1, whatever its name.
func init() {
	mysql.RegisterDialContext("tcp", func(ctx context.Context, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+port)
	})
}

// impostor greets as MySQL does, and notes whether a client began to log in. With no certificate it offers no TLS.
func impostor(t *testing.T, certificate *tls.Certificate) (port int, answered *atomic.Bool) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	capabilities := "\x01\x82" // long passwords, protocol 4.1 and its kind of login
	if certificate != nil {
		capabilities = "\x01\x8a"
	}
	greeting := "\x0a8.4.2\x00\x01\x00\x00\x0012345678\x00" + capabilities + "\xff\x02\x00\x08\x00\x15" + strings.Repeat("\x00", 10) +
		"123456789012\x00" + cachingSHA2 + "\x00"
	answered = new(atomic.Bool)
	serve := func(client net.Conn) {
		defer client.Close()
		_, _ = client.Write(slices.Concat([]byte{byte(len(greeting)), 0, 0, 0}, []byte(greeting)))
		if certificate != nil {
			const requestForTLS = 36
			_, _ = io.ReadFull(client, make([]byte, requestForTLS))
			client = tls.Server(client, &tls.Config{Certificates: []tls.Certificate{*certificate}})
		}
		if n, _ := client.Read(make([]byte, 1)); n > 0 {
			answered.Store(true)
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port, answered
}

func TestAServerProvesItselfBeforeItGetsAPassword(t *testing.T) {
	authority, key, err := acctest.WriteCertificate(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	pair, err := tls.LoadX509KeyPair(authority, key)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		settings    Settings
		certificate *tls.Certificate
		refusal     string // empty if the server gets its answer
	}{
		"remote, no TLS":             {Settings{Host: remoteHost}, nil, `tls = "disabled"`},
		"remote, self-signed":        {Settings{Host: remoteHost}, &pair, `tls = "required"`},
		"another host's certificate": {Settings{Host: remoteHost, CACertFile: authority}, &pair, `tls = "verify_ca"`},
		"an authority and no TLS":    {Settings{Host: "localhost", CACertFile: authority}, nil, "does not offer TLS"},
		"verified":                   {Settings{Host: "localhost", CACertFile: authority}, &pair, ""},
		"loopback, self-signed":      {Settings{Host: "127.0.0.1"}, &pair, ""},
		"loopback, no TLS":           {Settings{Host: "LOCALHOST"}, nil, ""},
		"chosen required":            {Settings{Host: remoteHost, TLS: Required}, &pair, ""},
		"chosen preferred":           {Settings{Host: remoteHost, TLS: Preferred}, nil, ""},
	} {
		var answered *atomic.Bool
		c.settings.Port, answered = impostor(t, c.certificate)
		r := &Rotator{
			Settings: c.settings, Pool: closedPool(), Admin: loginAs("admin", "admin"),
			Timeout: time.Minute, User: "shop", Host: DefaultAccountHost,
		}
		if c.refusal == "" {
			_, err = dial(t.Context(), c.settings, Login{}) // the rotator would try again
		} else {
			_, err = r.Inspect(t.Context())
			_, testErr := r.logIn(t.Context(), secret.NewValue("shop"), true)
			if !strings.Contains(fmt.Sprint(err), c.refusal) || !strings.Contains(fmt.Sprint(testErr), "ca_cert_file") {
				t.Errorf("%s: the errors are %v and %v", name, err, testErr)
			}
		}
		if answered.Load() != (c.refusal == "") {
			t.Errorf("%s: the server got an answer: %t, and the error is %v", name, answered.Load(), err)
		}
	}
}

func TestAccARemoteServerNeedsItsAuthority(t *testing.T) {
	f := newFixture(t)
	r := f.rotator()
	r.Settings = Settings{Host: remoteHost, Port: f.my.Port}
	_, err := r.Inspect(t.Context())
	f.wantError(err, secret.Unreachable, "is not trusted", "ca_cert_file")
	r.Settings.TLS, r.Settings.CACertFile = VerifyCA, f.my.CACertFile
	if works, err := works(t.Context(), r, f.original); !works {
		t.Errorf("with its authority, the password does not work: %v", err)
	}
}
