// Package userpass manages the users of Vault's userpass auth method.
package userpass

import (
	"cmp"
	"context"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/vault"
)

// maxPasswordBytes is bcrypt's limit.
const maxPasswordBytes = 72

const (
	emptyMountError = "The mount is empty. Name it as `vault auth list` does, or leave it out for userpass."
	badNameError    = "Vault cannot have a userpass user named %q. A name has only ASCII letters, digits and _, with . " +
		"and - allowed inside it."
)

// ID names a user.
type ID struct {
	Namespace string
	Mount     string // without auth/
	Name      string
}

// Tidy checks the ID, and returns the form in which two spellings of one user
// compare equal. Vault keeps names in lower case.
func (id ID) Tidy() (ID, error) {
	if err := CheckName(id.Name); err != nil {
		return ID{}, err
	}
	mount, err := driver.TidySegments("mount", id.Mount)
	if mount = strings.TrimPrefix(mount, "auth/"); err != nil {
		return ID{}, err
	}
	if mount == "" {
		return ID{}, secret.Errorf(secret.Invalid, emptyMountError).On("mount")
	}
	ref, err := vault.Tidy(secret.Ref{Path: mount, Namespace: id.Namespace})
	if err != nil && secret.AsError(err).Argument == "path" {
		err = secret.AsError(err).On("mount")
	}
	return ID{Namespace: ref.Namespace, Mount: ref.Path, Name: strings.ToLower(id.Name)}, err
}

// Ref has the user's path in Vault's API.
func (id ID) Ref() secret.Ref {
	return secret.Ref{Path: "auth/" + id.Mount + "/users/" + id.Name, Namespace: id.Namespace}
}

var validName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w([\w.-]*\w)?$`) })

// CheckName refuses a name that Vault has no route for, or that would reach
// another route, as a/password does.
func CheckName(name string) error {
	if !validName().MatchString(name) {
		return secret.Errorf(secret.Invalid, badNameError, name).On("name")
	}
	return nil
}

// CheckPolicyName refuses a name that Vault would change.
func CheckPolicyName(name string) error {
	if name == "" || name != strings.TrimSpace(name) {
		return secret.Errorf(secret.Invalid, "%q is empty or has spaces around it, which Vault would drop. Write only the policy's name.", name)
	}
	return nil
}

// CheckTTL refuses a duration that Vault would round.
func CheckTTL(text string) error {
	d, err := secret.ParseDuration(text)
	if err == nil && d%time.Second != 0 {
		return secret.Errorf(secret.Invalid, "Vault counts in whole seconds. Round %q.", text)
	}
	return err
}

// TidyCIDR spells an address or a block as Vault gives it back.
func TidyCIDR(text string) (string, error) {
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return address.Unmap().String(), nil
	}
	block, err := netip.ParsePrefix(text)
	if err != nil {
		// Vault would take it for the path of a socket, and so lock the user out.
		return "", secret.Errorf(secret.Invalid, "%q is not an IP address or a CIDR block, such as 10.0.0.0/8.", text)
	}
	if block.IsSingleIP() {
		return block.Addr().Unmap().String(), nil
	}
	return block.String(), nil
}

// User is a user's token settings. In a write, what is nil is left alone.
type User struct {
	Policies    []string
	BoundCIDRs  []string
	TTL, MaxTTL *time.Duration
}

// ID implements account.Live. Vault knows a user only by name.
func (User) ID() int64 { return 0 }

// ShowsNewPassword implements account.Live. Vault shows no hash.
func (User) ShowsNewPassword() bool { return false }

const (
	longPasswordError = "Vault's userpass takes a password of at most %d bytes, and this one is longer. " +
		"Use a shorter one; a letter outside ASCII counts as two bytes or more."
	otherMethodError = "%s is the %s auth method, not userpass. Set mount to a userpass mount; `vault auth list` shows them."
)

// ErrNoPassword refuses to create a user with no password, which Vault cannot have.
var ErrNoPassword = secret.Errorf(secret.Invalid,
	"A new userpass user needs a password. Set password_from, or password_wo with password_wo_version.").On("name")

// Driver is one user, for package account. It is no account.Comparer: five failed
// logins lock a user out, and setting the password again does not undo that.
type Driver struct {
	// Connect is called only when Vault is needed.
	Connect func(ctx context.Context) (*vault.Client, error)
	ID      ID
	User    User
}

// CheckPassword implements account.Driver.
func (Driver) CheckPassword(password secret.Value) error {
	if len(password.Text()) > maxPasswordBytes {
		return secret.Errorf(secret.TooLarge, longPasswordError, maxPasswordBytes)
	}
	return nil
}

// CheckServer refuses another method's mount. Some, such as ldap, also keep users,
// and would accept a write and drop its password.
func (d Driver) CheckServer(ctx context.Context) error {
	client, err := d.Connect(ctx)
	if err != nil {
		return err
	}
	path, method, err := client.AuthMethodAt(ctx, d.ID.Ref())
	if err == nil && slices.Contains([]string{"ldap", "okta", "radius", "github", "approle", "token", "ns_token"}, method) {
		return secret.Errorf(secret.Unsupported, otherMethodError, path, method).On("mount")
	}
	return nil // any other failure is for the request itself to explain
}

// do sends a request to the user's path.
func (d Driver) do(ctx context.Context, req vault.Request) (*vault.Reply, error) {
	client, err := d.Connect(ctx)
	if err != nil {
		return nil, err
	}
	req.Class, req.Path, req.Namespace = vault.Repeatable, d.ID.Ref().Path, d.ID.Namespace
	return client.Do(ctx, req)
}

// Read implements account.Driver. It returns a User.
func (d Driver) Read(ctx context.Context) (account.Live, error) {
	reply, err := d.do(ctx, vault.Request{Method: http.MethodGet})
	if err != nil {
		return nil, account.Blame("mount", err)
	}
	var data struct {
		Policies   []string `json:"token_policies"`
		BoundCIDRs []string `json:"token_bound_cidrs"`
		TTL        *int64   `json:"token_ttl"`
		MaxTTL     int64    `json:"token_max_ttl"`
	}
	if reply.Decode(&data) != nil || data.TTL == nil {
		return nil, account.Blame("mount", reply.Lacks("a userpass user's settings"))
	}
	return User{
		Policies:   slices.Compact(slices.Sorted(slices.Values(data.Policies))),
		BoundCIDRs: slices.Compact(slices.Sorted(slices.Values(data.BoundCIDRs))),
		TTL:        new(time.Duration(*data.TTL) * time.Second),
		MaxTTL:     new(time.Duration(data.MaxTTL) * time.Second),
	}, nil
}

// Create implements account.Driver. It returns a User.
func (d Driver) Create(ctx context.Context, password secret.Value) (account.Live, error) {
	if password.IsNull() {
		return nil, ErrNoPassword
	}
	created := d.User
	created.TTL, created.MaxTTL = cmp.Or(created.TTL, new(time.Duration)), cmp.Or(created.MaxTTL, new(time.Duration))
	return created, d.Update(ctx, password)
}

// Update implements account.Driver. The same request creates a user.
func (d Driver) Update(ctx context.Context, password secret.Value) error {
	body := map[string]any{}
	if !password.IsNull() {
		body["password"] = password.Text()
	}
	for name, list := range map[string][]string{"token_policies": d.User.Policies, "token_bound_cidrs": d.User.BoundCIDRs} {
		if list != nil {
			body[name] = list
		}
	}
	for name, ttl := range map[string]*time.Duration{"token_ttl": d.User.TTL, "token_max_ttl": d.User.MaxTTL} {
		if ttl != nil {
			body[name] = int64(ttl.Seconds())
		}
	}
	if len(body) == 0 {
		return nil
	}
	_, err := d.do(ctx, vault.Request{
		Method: http.MethodPost, Body: body, Secrets: []secret.Value{password}, Capabilities: []string{"create", "update"},
	})
	return err
}

// Delete implements account.Driver. It also succeeds if the whole mount is gone.
func (d Driver) Delete(ctx context.Context, _ int64) error {
	_, err := d.do(ctx, vault.Request{Method: http.MethodDelete})
	if secret.Is(err, secret.Missing, secret.NoMount) {
		return nil
	}
	return err
}
