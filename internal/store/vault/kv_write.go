package vault

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"unicode"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// Traits implements secret.Writer.
func (c *Client) Traits(ctx context.Context, ref secret.Ref) (secret.Traits, error) {
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	at, err := c.locate(ctx, ref, need{"metadata", "read", "read"})
	v2 := at.mount.kv == 2
	return secret.Traits{Versioned: v2, History: v2, ChecksAndSets: v2, RoundsNumbers: v2, Labels: v2, Caution: at.caution()}, err
}

// Write implements secret.Writer. KV v1 has no check-and-set, so there it only
// checks just beforehand that the secret has not appeared or gone since base.
func (c *Client) Write(
	ctx context.Context, ref secret.Ref, value secret.Value, base secret.Meta, _ secret.WriteOptions,
) (secret.Meta, error) {
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	// Vault asks for update as soon as there is metadata, even with no version.
	capability := "update"
	if base.Status == secret.StatusMissing && base.CreatedAt.IsZero() {
		capability = "create"
	}
	at, err := c.locate(ctx, ref, need{"data", capability, capability})
	if err != nil {
		return secret.Meta{}, err
	}
	fields, ok := value.Fields()
	if !ok || len(fields) == 0 && at.mount.kv == 1 {
		return secret.Meta{}, secret.Errorf(secret.Invalid, "A secret in Vault is an object with keys. Give the value a key.")
	}
	if err := cmp.Or(value.CheckDepth(), driver.RefuseBytes(ref, value)); err != nil {
		return secret.Meta{}, err
	}
	req := at.request(http.MethodPost, "data")
	req.Secrets, req.Capabilities = []secret.Value{value}, []string{capability}
	if at.mount.kv == 1 {
		req.Body = fields
		return c.writeV1(ctx, at, req, base)
	}
	req.Body = map[string]any{"data": fields, "options": map[string]any{"cas": base.Serial}}
	reply, err := c.Do(ctx, req)
	if err != nil {
		return secret.Meta{}, err
	}
	var v version
	if reply.Decode(&v) != nil || v.Number == 0 {
		return secret.Meta{}, secret.Uncertain(reply.Lacks("the new version"))
	}
	return v.meta(at, secret.StatusLive), nil
}

func (c *Client) writeV1(ctx context.Context, at location, req Request, base secret.Meta) (secret.Meta, error) {
	// Describe lists the parent folder, which a policy seldom allows. So read first, and
	// describe only if the read is denied.
	read, err := c.Read(ctx, at.ref.Whole())
	now := read.Meta
	if secret.Is(err, secret.Denied) {
		now, err = c.describe(ctx, at)
	}
	if err != nil && !secret.Is(err, secret.Missing) {
		return secret.Meta{}, err
	}
	if now.Status != base.Status {
		return secret.Meta{}, changed(at.ref.Path)
	}
	if err := c.change(ctx, req); err != nil {
		return secret.Meta{}, err
	}
	return secret.Meta{Status: secret.StatusLive, ID: at.id()}, nil
}

// change sends a request that KV confirms with a 204, or with a 200 only to warn.
func (c *Client) change(ctx context.Context, req Request) error {
	reply, err := c.Do(ctx, req)
	if err == nil && reply.Status != http.StatusNoContent && reply.Warnings == nil {
		return secret.Uncertain(reply.Lacks("Vault's confirmation"))
	}
	return err
}

// Remove implements secret.Writer. On KV v2 it names the version, so a newer one
// stays readable. KV v1 deletes for good.
func (c *Client) Remove(ctx context.Context, ref secret.Ref, base secret.Meta, _ secret.WriteOptions) error {
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	at, err := c.locate(ctx, ref, need{"delete", "update", "delete"})
	if err != nil || base.Status == secret.StatusMissing {
		return err
	}
	req := at.request(http.MethodDelete, "delete")
	if at.mount.kv == 2 {
		req.Method, req.Body = http.MethodPost, map[string]any{"versions": []any{base.Serial}}
	}
	return c.change(ctx, req)
}

// Purge implements secret.Writer.
func (c *Client) Purge(ctx context.Context, ref secret.Ref) error {
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	at, err := c.locate(ctx, ref, need{"metadata", "delete", "delete"})
	if err != nil {
		return err
	}
	return c.change(ctx, at.request(http.MethodDelete, "metadata"))
}

func checkLabels(labels map[string]string) error {
	fits := func(text string, longest int) bool {
		return text != "" && len(text) <= longest && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
	}
	return driver.LabelRules{
		Service: "Vault", Label: "custom metadata", Labels: "entries of custom metadata", Most: 64,
		Fits: func(name, value string) bool { return fits(name, 128) && fits(value, 512) },
		Rule: "A name takes 1 to 128 bytes and a value 1 to 512, all printable. Change the entry, or set it to null to leave it out.",
	}.Check(labels)
}

// Label implements secret.Labeler.
func (c *Client) Label(ctx context.Context, ref secret.Ref, set map[string]string, remove []string) error {
	if len(set)+len(remove) == 0 {
		return nil
	}
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	at, err := c.locate(ctx, ref, need{"metadata", "patch", "patch"})
	if err != nil {
		return err
	}
	if at.mount.kv == 1 {
		return secret.Errorf(secret.Unsupported, "%s is KV v1, which keeps no metadata. "+
			"Remove custom_metadata, or use a KV v2 mount.", at.mount.path).On("custom_metadata")
	}
	patch := map[string]any{}
	for _, name := range remove {
		patch[name] = nil
	}
	for name, value := range set {
		patch[name] = value
	}
	req := at.request(http.MethodPatch, "metadata")
	req.Body = map[string]any{"custom_metadata": patch}
	patchErr := c.change(ctx, req)
	if !secret.Is(patchErr, secret.Denied, secret.Missing) {
		return patchErr
	}
	err = c.relabel(ctx, at, set, remove)
	if secret.Is(err, secret.Denied) && secret.Is(patchErr, secret.Denied) {
		return secret.Errorf(secret.Denied, "%s\n\nThe capabilities \"read\" and \"update\" on that path would also work.", patchErr)
	}
	return err
}

// relabel serves policies without the patch capability. It replaces all labels,
// so one that someone sets between its read and its write is lost.
func (c *Client) relabel(ctx context.Context, at location, set map[string]string, remove []string) error {
	meta, err := c.describe(ctx, at)
	if err != nil {
		return err
	}
	req := at.request(http.MethodPost, "metadata")
	req.Body = map[string]any{"custom_metadata": driver.Relabel(meta.Labels, set, remove)}
	if meta.CreatedAt.IsZero() {
		if len(set) == 0 {
			return nil
		}
		req.Capabilities = []string{"create"}
	}
	return c.change(ctx, req)
}
