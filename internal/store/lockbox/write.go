package lockbox

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	pb "github.com/yandex-cloud/go-genproto/yandex/cloud/lockbox/v1"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// Lockbox's limits on one version.
const (
	maxBytes      = 64 << 10
	maxKeyLength  = 256
	keyCharacters = driver.Alphanumeric + `-_./\@`
)

// Traits implements secret.Writer.
func (*Store) Traits(context.Context, secret.Ref) (secret.Traits, error) {
	return secret.Traits{Versioned: true, History: true, Labels: true}, nil
}

// Write implements secret.Writer. Lockbox has no compare-and-swap. Instead, only
// the entries that differ from base are sent, as a patch on whichever version is
// current by then. So a write that slips in between keeps its other keys, and a
// binary entry stays binary. One that changed the same keys is put back afterwards.
func (s *Store) Write(
	ctx context.Context, ref secret.Ref, value secret.Value, base secret.Meta, opts secret.WriteOptions,
) (secret.Meta, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	found, err := s.find(ctx, ref)
	if err != nil {
		return secret.Meta{}, err
	}
	current := found.GetCurrentVersion()
	if now := metaOf(found, current); now.Status != base.Status || now.Version != base.Version {
		return secret.Meta{}, driver.Conflict(ref.Whole())
	}
	if found.GetPayloadSpecification() != nil {
		return secret.Meta{}, secret.Errorf(secret.Unsupported,
			"Lockbox generates the password in %s, and takes no values for it. "+
				"Read it with the ephemeral secrets_value, or use another path.", ref.Whole()).On("path")
	}
	old := map[string]any{}
	if current.GetStatus() == pb.Version_ACTIVE {
		for _, key := range current.GetPayloadEntryKeys() {
			old[key] = nil
		}
	}
	if base.Status == secret.StatusLive {
		// Without the right to read, every entry is sent.
		if _, entries, err := s.payload(ctx, ref, found.GetId(), base.Version); err == nil {
			old = entries
		} else if !secret.Is(err, secret.Denied) {
			return secret.Meta{}, err
		}
	}
	changes, err := patch(ref, old, value)
	if err != nil {
		return secret.Meta{}, err
	}
	if len(changes) == 0 {
		return metaOf(found, current), nil // Lockbox bills for each version.
	}
	carrying := subject{name: ref.Whole().String(), carries: value}
	if found == nil {
		return s.create(ctx, ref, changes, opts.Labels, carrying)
	}
	history := patchHistory{Store: s, ref: ref, id: found.GetId(), base: base.Version, changes: changes}
	if history.known, err = s.versions(ctx, ref, found.GetId()); err != nil {
		return secret.Meta{}, err
	}
	// A version that came just before the listing is in it, so only another look can tell of that one.
	if again, err := s.find(ctx, ref); err != nil || again.GetCurrentVersion().GetId() != base.Version {
		return secret.Meta{}, cmp.Or[error](err, driver.Conflict(ref.Whole()))
	}
	if found.GetStatus() == pb.Secret_INACTIVE {
		if err := s.activate(ctx, ref, found); err != nil {
			return secret.Meta{}, err
		}
	}
	var added pb.Version
	err = change(ctx, s, carrying, s.secrets.AddVersion, &pb.AddVersionRequest{SecretId: found.GetId(), PayloadEntries: changes}, &added)
	switch {
	case err == nil:
		written, err := s.written(ctx, ref, found.GetId(), added.GetId())
		if err == nil {
			err = history.putBackBuried(ctx, added.GetId())
		}
		return written, err
	case secret.Is(err, secret.Missing):
		return secret.Meta{}, driver.Conflict(ref.Whole())
	case found.GetStatus() == pb.Secret_INACTIVE && !secret.AsError(err).Uncertain:
		// Otherwise a refused write would leave the deleted value live.
		if s.Remove(ctx, ref, base, secret.WriteOptions{AnyCreator: true}) != nil {
			err = secret.Errorf(secret.AsError(err).Kind, "%s\n\nThe secret was deactivated, and the provider activated it for this "+
				"write. It could not deactivate the secret again, so the secret is still active.", err)
		}
	}
	return secret.Meta{}, err
}

// CheckWrite refuses, with no request, what Lockbox would not give back as it was.
// It lets a null or an empty text pass, as a value that is not known yet.
func CheckWrite(ref secret.Ref, value secret.Value) error {
	fields, _ := value.Fields()
	size := 0
	for _, key := range value.Keys() {
		text, isText := fields[key].(string)
		if !isText && fields[key] != nil {
			return cmp.Or(driver.RefuseBytes(ref, value), errNotText(ref, key))
		}
		if key == "" || len(key) > maxKeyLength || !driver.MadeOf(key, keyCharacters) {
			return secret.Errorf(secret.Invalid,
				`Lockbox does not take the key %q. Use up to %d of the characters A-Z a-z 0-9 - _ . / \ @.`, key, maxKeyLength)
		}
		size += len(text)
	}
	if size > maxBytes {
		return secret.Errorf(secret.TooLarge,
			"%s would exceed Lockbox's limit of %d KB. Split it into several secrets.", ref.Whole(), maxBytes>>10)
	}
	return nil
}

func errNotText(ref secret.Ref, key string) error {
	return secret.Errorf(secret.Unsupported, "Lockbox keeps only text that is not empty, and the value for key %q of %s is "+
		"something else. Pass it through tostring() or jsonencode(), or leave the key out.", key, ref.Whole())
}

// patch gives the changes that turn old into value. What stays is not checked,
// since Lockbox has it already.
func patch(ref secret.Ref, old map[string]any, value secret.Value) ([]*pb.PayloadEntryChange, error) {
	fields, _ := value.Fields()
	if len(fields) == 0 {
		return nil, secret.Errorf(secret.Unsupported, "A Lockbox secret needs at least one key. Give %s one.", ref.Whole())
	}
	var changes []*pb.PayloadEntryChange
	set := func(key, text string) {
		changes = append(changes, &pb.PayloadEntryChange{Key: key, Value: &pb.PayloadEntryChange_TextValue{TextValue: text}})
	}
	changed := map[string]any{}
	for _, key := range value.Keys() {
		field, _ := value.Field(key)
		switch text, _ := fields[key].(string); {
		case old[key] != nil && field.Equal(secret.NewValue(old[key])):
		case text == "":
			return nil, cmp.Or(driver.RefuseBytes(ref, field), errNotText(ref, key))
		default:
			changed[key] = text
			set(key, text)
		}
	}
	if err := CheckWrite(ref, secret.NewValue(changed)); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(old)) {
		if _, kept := fields[key]; !kept {
			set(key, "") // An empty value removes the key.
		}
	}
	return changes, nil
}

func (s *Store) create(
	ctx context.Context, ref secret.Ref, entries []*pb.PayloadEntryChange, labels map[string]string, carrying subject,
) (secret.Meta, error) {
	if isID(ref.Path) {
		return secret.Meta{}, secret.Errorf(secret.Missing, "%s does not exist, and Lockbox chooses the ID of a new secret "+
			"itself. Give a name as the path, or create the secret first.", ref.Whole()).On("path")
	}
	var created pb.Secret
	req := &pb.CreateSecretRequest{
		FolderId: s.folder, Name: ref.Path, Description: driver.CreatorMark, Labels: labels, VersionPayloadEntries: entries,
	}
	if err := change(ctx, s, carrying, s.secrets.Create, req, &created); err != nil {
		return secret.Meta{}, err
	}
	s.ids.Store(ref.Path, created.GetId())
	meta, err := s.written(ctx, ref, created.GetId(), created.GetCurrentVersion().GetId())
	meta.Labels = created.GetLabels()
	return meta, err
}

// written waits for a new version to show, and describes it as Read will. The operation's
// response has a time too, but nothing promises that its precision is the same.
func (s *Store) written(ctx context.Context, ref secret.Ref, id, versionID string) (secret.Meta, error) {
	ref.Version = versionID
	var version *pb.Version
	err := retry.Await(ctx, func() (bool, error) {
		found, err := s.secrets.Get(ctx, &pb.GetSecretRequest{SecretId: id}, about(ref, viewer))
		if err == nil {
			version, err = s.version(ctx, ref, found)
		}
		return version != nil, err
	})
	if err != nil {
		return secret.Meta{}, secret.Uncertain(err)
	}
	return metaOf(nil, version), nil
}

func (s *Store) activate(ctx context.Context, ref secret.Ref, found *pb.Secret) error {
	return change(ctx, s, about(ref, editor), s.secrets.Activate, &pb.ActivateSecretRequest{SecretId: found.GetId()}, nil)
}

// Remove implements secret.Writer. It deactivates a secret that the provider created, which keeps every
// version. In any other it schedules the destruction of the version, since a version cannot be empty.
func (s *Store) Remove(ctx context.Context, ref secret.Ref, base secret.Meta, opts secret.WriteOptions) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	found, err := s.find(ctx, ref)
	if err != nil || found.GetStatus() != pb.Secret_ACTIVE {
		return err
	}
	if found.GetCurrentVersion().GetId() != base.Version {
		return driver.Conflict(ref.Whole())
	}
	if !opts.AnyCreator && !strings.Contains(found.GetDescription(), driver.CreatorMark) {
		req := &pb.ScheduleVersionDestructionRequest{SecretId: found.GetId(), VersionId: base.Version}
		return change(ctx, s, about(ref, editor), s.secrets.ScheduleVersionDestruction, req, nil)
	}
	err = change(ctx, s, about(ref, editor), s.secrets.Deactivate, &pb.DeactivateSecretRequest{SecretId: found.GetId()}, nil)
	if err != nil {
		return err
	}
	// Deactivation takes no condition. If someone wrote a version just before it, it is
	// undone.
	if found, err = s.find(ctx, ref); err != nil || found == nil || found.GetCurrentVersion().GetId() == base.Version {
		return err
	}
	if err := s.activate(ctx, ref, found); err != nil {
		return err
	}
	return driver.Conflict(ref.Whole())
}

// Purge implements secret.Writer.
func (s *Store) Purge(ctx context.Context, ref secret.Ref) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	found, err := s.find(ctx, ref)
	if err != nil || found == nil {
		return err
	}
	if found.GetDeletionProtection() {
		return secret.Errorf(secret.Failed, "%s is protected from deletion. Turn that off in Lockbox, or change on_destroy.", ref.Whole())
	}
	err = change(ctx, s, about(ref, editor), s.secrets.Delete, &pb.DeleteSecretRequest{SecretId: found.GetId()}, nil)
	return secret.Unless(err, secret.Missing)
}

func checkLabels(labels map[string]string) error {
	fits := func(text string) bool {
		return len(text) <= 63 && driver.MadeOf(text, driver.LowerCase+driver.Digits+"-_")
	}
	return driver.LabelRules{
		Service: "Lockbox", Label: "label", Labels: "labels", Most: 64,
		Fits: func(name, value string) bool { return name != "" && name[0] >= 'a' && fits(name) && fits(value) },
		Rule: "A name and a value take up to 63 of the characters a-z 0-9 - _, and a name starts with a letter. Change the entry.",
	}.Check(labels)
}

// Label implements secret.Labeler.
func (s *Store) Label(ctx context.Context, ref secret.Ref, set map[string]string, remove []string) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	found, err := s.find(ctx, ref)
	if err != nil {
		return err
	} else if found == nil {
		return secret.Errorf(secret.Missing, "%s does not exist.", ref.Whole())
	}
	labels := driver.Relabel(found.GetLabels(), set, remove)
	return change(ctx, s, about(ref, editor), s.secrets.Update, &pb.UpdateSecretRequest{
		SecretId: found.GetId(), Labels: labels, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"labels"}},
	}, nil)
}
