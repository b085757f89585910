// Package mysql rotates the password of a MySQL account through its primary and secondary password.
// It sends the server only hashes that it made itself, so no statement or log can hold a password.
package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-sql-driver/mysql"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account/database"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// The defaults of the mysql block.
const (
	DefaultPort        = 3306
	DefaultAccountHost = "%"
)

// The values of Settings.TLS, named as in the mysql client's --ssl-mode.
const (
	Disabled       = "disabled"
	Preferred      = "preferred"
	Required       = "required"
	VerifyCA       = "verify_ca"
	VerifyIdentity = "verify_identity"
)

// TLSModes lists the values of Settings.TLS, weakest first.
func TLSModes() []string { return []string{Disabled, Preferred, Required, VerifyCA, VerifyIdentity} }

// Settings say how to reach a server.
type Settings struct {
	Host string
	Port int
	// TLS defaults to VerifyIdentity, or to Preferred for loopback with no CACertFile.
	TLS        string
	CACertFile string
}

// Login is who connects.
type Login = account.Login

// Address is the host and port, spelled in one way.
func (s Settings) Address() string {
	return net.JoinHostPort(strings.ToLower(s.Host), strconv.Itoa(cmp.Or(s.Port, DefaultPort)))
}

// CheckHost refuses what cannot be Settings.Host. It never quotes the text, since a pasted URL may hold a password.
func CheckHost(host string) error {
	if host == "" || net.ParseIP(host) == nil && strings.ContainsAny(host, ":/@[](), \t\r\n") {
		return secret.Errorf(secret.Invalid, "The host must be one name or IP address, such as db.example.com, and not a URL or a socket. "+
			"Give the port in port.")
	}
	return nil
}

// CheckUser refuses what cannot be the user part of an account's name.
func CheckUser(name string) error { return checkNamePart("user name", name, 32) }

// CheckAccountHost refuses what cannot be the host part of an account's name.
func CheckAccountHost(text string) (err error) {
	for _, host := range SplitHosts(text) {
		err = cmp.Or(err, checkNamePart("account host", host, 255))
	}
	return err
}

func checkNamePart(what, text string, longest int) error {
	// The grant tables are in utf8mb3, and drop spaces from the end of a name.
	unfit := func(r rune) bool { return unicode.IsControl(r) || r == utf8.RuneError || utf8.RuneLen(r) > 3 }
	switch length := utf8.RuneCountInString(text); {
	case length == 0 || length > longest:
		return secret.Errorf(secret.Invalid, "A MySQL %s has 1 to %d characters, and this one has %d.", what, longest, length)
	case strings.ContainsFunc(text, unfit) || strings.TrimSpace(text) != text:
		return secret.Errorf(secret.Invalid, "A MySQL %s cannot start or end with a space, or hold a control character or an emoji.", what)
	}
	return nil
}

// Check refuses a CACertFile that the TLS mode would ignore.
func (s Settings) Check() error {
	if mode := s.mode(); s.CACertFile != "" && mode != VerifyCA && mode != VerifyIdentity {
		return secret.Errorf(secret.Invalid, "With tls = %q the server's certificate is not checked, so ca_cert_file would do nothing. "+
			"Set tls to %q or %q, or leave one of the two arguments out.", mode, VerifyIdentity, VerifyCA)
	}
	return nil
}

// mode asks for a certificate by default, since MySQL's logins prove nothing about the server, and
// any server can have the password itself sent to it.
func (s Settings) mode() string {
	if s.CACertFile == "" && database.IsLoopback(s.Host) {
		return cmp.Or(s.TLS, Preferred)
	}
	return cmp.Or(s.TLS, VerifyIdentity)
}

func (s Settings) config(login Login) (config *mysql.Config, err error) {
	config = mysql.NewConfig()
	config.Net, config.Addr = "tcp", s.Address()
	config.User, config.Passwd = login.Username, login.Password.Text()
	config.Logger = &mysql.NopLogger{} // The library's own goes to standard error, and so into the CLI's log.
	config.AllowFallbackToPlaintext = s.mode() == Preferred
	config.InterpolateParams = true // A prepared statement takes three messages.
	config.TLS, err = s.tlsConfig()
	return config, err
}

func (s Settings) tlsConfig() (*tls.Config, error) {
	switch s.mode() {
	case Disabled:
		return nil, nil
	case Preferred, Required:
		return &tls.Config{InsecureSkipVerify: true}, nil
	}
	roots, err := s.authorities()
	if err != nil {
		return nil, err
	}
	if s.mode() == VerifyIdentity {
		return &tls.Config{RootCAs: roots, ServerName: s.Host}, nil
	}
	// The certificates that MySQL makes for itself, and Cloud SQL's, do not name the host.
	return &tls.Config{InsecureSkipVerify: true, VerifyConnection: func(state tls.ConnectionState) error {
		return database.Verify(state, roots, "")
	}}, nil
}

// authorities is nil for the system's.
func (s Settings) authorities() (*x509.CertPool, error) {
	if s.CACertFile == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(driver.ExpandHome(s.CACertFile))
	if err != nil {
		return nil, secret.Errorf(secret.Invalid, "ca_cert_file cannot be read: %s. Give the path of a PEM file.",
			secret.Scrub(err.Error()))
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, secret.Errorf(secret.Invalid, "ca_cert_file, %s, holds no certificate. Give the path of a PEM file.", s.CACertFile)
	}
	return roots, nil
}
