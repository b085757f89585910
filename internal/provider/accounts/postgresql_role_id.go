package accounts

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account/postgres"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// queryFields are the arguments that the query of an import ID can give.
func (s *serverModel) queryFields() map[string]*types.String {
	return map[string]*types.String{
		"host": &s.Host, "username": &s.Username, "sslmode": &s.SSLMode, "ssl_root_cert": &s.SSLRootCert,
		"assume_role": &s.AssumeRole, "credentials_from": &s.CredentialsFrom,
	}
}

// roleID is the import ID of a role at a resolved address.
func roleID(address string, s serverModel, name string) string {
	database := cmp.Or(s.Database.ValueString(), postgres.DefaultDatabase())
	id := url.URL{Scheme: "postgres", Host: address, Path: "/" + database, Fragment: name}
	s.Host = types.StringNull()
	if host, port, _ := net.SplitHostPort(address); strings.ContainsAny(host, `/\`) {
		id.Host, s.Host = ":"+port, types.StringValue(host) // a URL's host cannot be the folder of a socket
	}
	query := url.Values{}
	for key, field := range s.queryFields() {
		if block.IsSet(*field) {
			query.Set(key, field.ValueString())
		}
	}
	id.RawQuery = strings.ReplaceAll(query.Encode(), "%2F", "/")
	return id.String()
}

// parseRoleID reads an import ID. Its errors never quote it, since a URL that was
// pasted may hold a password.
func parseRoleID(id string) (s serverModel, name string, err error) {
	invalid := func(cause string) error {
		return secret.Errorf(secret.Invalid, "%s An import ID looks like "+
			"postgres://host:5432/postgres?credentials_from=secret/db/admin#name, with URL escaping. "+
			"Its query takes credentials_from, username, assume_role, sslmode and ssl_root_cert.", cause)
	}
	u, err := url.Parse(id)
	if err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" || u.Opaque != "" {
		return s, "", invalid("The import ID is not a postgres:// URL.")
	}
	if _, has := u.User.Password(); has {
		return s, "", invalid("The import ID holds a password, which would be recorded. Use credentials_from or PGPASSWORD.")
	}
	if strings.Count(id, "#") != 1 || u.Fragment == "" {
		return s, "", invalid("The import ID must end in one # and the role's name. Write any other # as %23.")
	}
	s.Host, s.Username = block.OptionalString(u.Hostname()), block.OptionalString(u.User.Username())
	s.Database = block.OptionalString(strings.TrimPrefix(u.Path, "/"))
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil || port == 0 {
			return s, "", invalid("The port is not between 1 and 65535.")
		}
		s.Port = types.Int64Value(int64(port))
	}
	fields := s.queryFields()
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return s, "", invalid("The query is not properly escaped.")
	}
	for key, values := range query {
		if fields[key] == nil || len(values) != 1 {
			return s, "", invalid("The query has an unknown or repeated setting.")
		}
		*fields[key] = block.OptionalString(values[0])
	}
	return s, u.Fragment, postgres.CheckRoleName(u.Fragment)
}

// roleIdentity has the login too, since an import reads the role and is not shown the configuration.
func roleIdentity() block.IdentityKind {
	attributes := map[string]identityschema.Attribute{
		"name":     block.RequiredPart("The role's name."),
		"port":     identityschema.Int64Attribute{OptionalForImport: true, Description: "As in the `server` block."},
		"database": block.OptionalPart("As in the `server` block."),
	}
	for name := range new(serverModel).queryFields() {
		attributes[name] = block.OptionalPart("As in the `server` block.")
	}
	return block.IdentityKind{Attributes: attributes, PartsOf: roleIdentityParts, ImportID: roleIdentityID}
}

// roleIdentityParts takes the host and the port from server_address, which is there even with no server block.
func roleIdentityParts(state map[string]tftypes.Value) map[string]tftypes.Value {
	parts := map[string]tftypes.Value{"name": state["name"], "host": state["server_address"]}
	var address string
	if state["server_address"].As(&address) != nil {
		return parts
	}
	maps.Copy(parts, block.AttributesOf(state["server"]))
	if host, port, err := net.SplitHostPort(address); err == nil {
		number, _ := strconv.Atoi(port)
		parts["host"], parts["port"] = tftypes.NewValue(tftypes.String, host), tftypes.NewValue(tftypes.Number, number)
	}
	return parts
}

func roleIdentityID(parts map[string]string) (string, error) {
	if port, err := strconv.ParseUint(cmp.Or(parts["port"], "5432"), 10, 16); err != nil || port == 0 {
		return "", secret.Errorf(secret.Invalid, "The identity's port must be a whole number from 1 to 65535.")
	}
	server := serverModel{Database: block.OptionalString(parts["database"])}
	for name, field := range server.queryFields() {
		*field = block.OptionalString(parts[name])
	}
	return roleID(net.JoinHostPort(parts["host"], parts["port"]), server, parts["name"]), postgres.CheckRoleName(parts["name"])
}
