package lockbox

import (
	"context"
	"maps"
	"slices"
	"strings"

	pb "github.com/yandex-cloud/go-genproto/yandex/cloud/lockbox/v1"
	"google.golang.org/grpc/codes"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

func about(ref secret.Ref, role string) subject {
	return subject{name: ref.Whole().String(), role: role}
}

// mayBeID reports whether a path has the form of an ID, as a name may too.
func mayBeID(path string) bool {
	return len(path) == 20 && driver.MadeOf(path, driver.LowerCase+driver.Digits)
}

// isID reports whether a path also starts as the IDs of secrets do.
func isID(path string) bool { return mayBeID(path) && strings.HasPrefix(path, "e6q") }

// noSuchID allows for an ID that Lockbox takes for malformed, or another service's.
func noSuchID(err error) bool {
	return secret.Is(err, secret.Missing) || driver.HasStatus(err, codes.InvalidArgument)
}

// find gives the secret with the path as its ID, or else as its name in the
// folder. It gives nil if there is none.
func (s *Store) find(ctx context.Context, ref secret.Ref) (*pb.Secret, error) {
	get := func(id string) (*pb.Secret, error) {
		return s.secrets.Get(ctx, &pb.GetSecretRequest{SecretId: id}, about(ref, viewer))
	}
	if id, listed := s.ids.Load(ref.Path); listed && !isID(ref.Path) {
		// It may have been renamed or deleted since.
		if found, err := get(id.(string)); err == nil && found.GetName() == ref.Path {
			return found, nil
		}
	}
	if mayBeID(ref.Path) {
		if found, err := get(ref.Path); !noSuchID(err) {
			return found, err
		} else if isID(ref.Path) {
			return nil, nil
		}
	}
	byName, err := s.listFolder(ctx)
	if err != nil {
		return nil, err
	}
	switch named := byName[ref.Path]; len(named) {
	case 0:
		return nil, nil
	case 1:
		found, err := get(named[0].GetId())
		if secret.Is(err, secret.Missing) {
			return nil, nil
		}
		return found, err
	default:
		return nil, secret.Errorf(secret.Invalid, "The folder has %d secrets named %q, among them %s and %s. "+
			"Give one's ID as the path.", len(named), ref.Path, named[0].GetId(), named[1].GetId()).On("path")
	}
}

// listFolder is the only way from a name to an ID that reads no value.
func (s *Store) listFolder(ctx context.Context) (map[string][]*pb.Secret, error) {
	if s.folder == "" {
		return nil, secret.Errorf(secret.Unconfigured, "Finding a Lockbox secret by name needs a folder. "+
			"Set folder_id in the provider's lockbox block or YC_FOLDER_ID, or give the secret's ID as the path.")
	}
	byName := map[string][]*pb.Secret{}
	var pages driver.Page[*pb.Secret] = func(token string) ([]*pb.Secret, string, error) {
		req := &pb.ListSecretsRequest{FolderId: s.folder, PageSize: maxPage, PageToken: token}
		page, err := s.secrets.List(ctx, req, subject{name: "the folder " + s.folder, role: viewer})
		return page.GetSecrets(), page.GetNextPageToken(), err
	}
	for found, err := range pages.All {
		if secret.Is(err, secret.Missing) {
			// The kind must not be Missing, or every secret would fall back to its default.
			return nil, secret.Errorf(secret.Unconfigured, "%s Check folder_id in the provider's lockbox block, or YC_FOLDER_ID.", err)
		} else if err != nil {
			return nil, err
		}
		byName[found.GetName()] = append(byName[found.GetName()], found)
	}
	for name, named := range byName {
		if len(named) == 1 {
			s.ids.Store(name, named[0].GetId())
		} else {
			s.ids.Delete(name)
		}
	}
	return byName, nil
}

// metaOf tells about one version of a secret. Either may be nil.
func metaOf(found *pb.Secret, version *pb.Version) secret.Meta {
	if version == nil {
		return secret.Meta{}
	}
	meta := secret.Meta{
		Status: secret.StatusLive, ID: version.GetSecretId(), Version: version.GetId(), WrittenAt: version.GetCreatedAt().AsTime(),
	}
	switch {
	case version.GetStatus() == pb.Version_DESTROYED:
		meta.Status = secret.StatusDestroyed
	case found.GetStatus() == pb.Secret_INACTIVE:
		meta.Status, meta.Undelete = secret.StatusDeleted, "yc lockbox secret activate --id "+found.GetId()
		meta.WriteUndeletes = true
	case version.GetStatus() == pb.Version_SCHEDULED_FOR_DESTRUCTION:
		meta.Status, meta.Undelete = secret.StatusDeleted,
			"yc lockbox secret cancel-version-destruction --id "+found.GetId()+" --version-id "+version.GetId()
	}
	return meta
}

// Describe implements secret.Describer. A secret that is deactivated counts as deleted.
func (s *Store) Describe(ctx context.Context, ref secret.Ref) (secret.Meta, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	found, err := s.find(ctx, ref)
	if err != nil || found.GetCurrentVersion() == nil {
		return secret.Meta{}, err
	}
	meta := metaOf(found, found.GetCurrentVersion())
	meta.CreatedAt, meta.Labels = found.GetCreatedAt().AsTime(), found.GetLabels()
	return meta, nil
}

// Read implements secret.Reader.
func (s *Store) Read(ctx context.Context, ref secret.Ref) (secret.Secret, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	found, err := s.find(ctx, ref)
	if secret.Is(err, secret.Denied) {
		return s.readUndescribed(ctx, ref)
	} else if err != nil {
		return secret.Secret{}, err
	} else if found == nil {
		return secret.Secret{}, secret.Errorf(secret.Missing,
			"%s does not exist. Check the ID, or the name and the provider's folder_id.", ref.Whole())
	}
	version, err := s.version(ctx, ref, found)
	if err != nil {
		return secret.Secret{}, err
	}
	meta := metaOf(found, version)
	switch {
	case version == nil && ref.Version != "":
		return secret.Secret{}, secret.Errorf(secret.Missing, "%s has no version %q. "+
			"`yc lockbox secret list-versions --id %s` lists them.", ref.Whole(), ref.Version, found.GetId())
	case version == nil:
		return secret.Secret{}, secret.Errorf(secret.Missing, "%s has no version yet. Add one.", ref.Whole())
	case meta.Status == secret.StatusDeleted:
		return secret.Secret{}, secret.Errorf(secret.Deleted, "%s is deactivated, or its version is scheduled for "+
			"destruction. To bring it back, run: %s", ref.Whole(), meta.Undelete)
	case meta.Status == secret.StatusDestroyed:
		return secret.Secret{}, secret.Errorf(secret.Destroyed,
			"Version %s of %s is destroyed. Add a new version.", meta.Version, ref.Whole())
	}
	_, entries, err := s.payload(ctx, ref, found.GetId(), meta.Version)
	return secret.Secret{Meta: meta, Value: secret.NewValue(entries)}, err
}

// version gives the version that ref pins or else the current one, or nil.
func (s *Store) version(ctx context.Context, ref secret.Ref, found *pb.Secret) (*pb.Version, error) {
	if ref.Version == "" || ref.Version == found.GetCurrentVersion().GetId() {
		return found.GetCurrentVersion(), nil
	}
	versions, err := s.versions(ctx, ref, found.GetId())
	return versions[ref.Version], err
}

// versions gives all of a secret's versions, by ID.
func (s *Store) versions(ctx context.Context, ref secret.Ref, id string) (map[string]*pb.Version, error) {
	byID := map[string]*pb.Version{}
	var pages driver.Page[*pb.Version] = func(token string) ([]*pb.Version, string, error) {
		req := &pb.ListVersionsRequest{SecretId: id, PageSize: maxPage, PageToken: token}
		page, err := s.secrets.ListVersions(ctx, req, about(ref, viewer))
		return page.GetVersions(), page.GetNextPageToken(), err
	}
	for version, err := range pages.All {
		if err != nil {
			return nil, err
		}
		byID[version.GetId()] = version
	}
	return byID, nil
}

// readUndescribed serves an account that has lockbox.payloadViewer alone, which
// cannot learn when a version was written.
func (s *Store) readUndescribed(ctx context.Context, ref secret.Ref) (secret.Secret, error) {
	read := func(id string) (secret.Secret, error) {
		version, entries, err := s.payload(ctx, ref, id, ref.Version)
		return secret.Secret{Meta: secret.Meta{Status: secret.StatusLive, Version: version}, Value: secret.NewValue(entries)}, err
	}
	if mayBeID(ref.Path) {
		if found, err := read(ref.Path); !noSuchID(err) || isID(ref.Path) || s.folder == "" {
			return found, err
		}
	}
	// GetEx finds a name, but does not tell text from binary.
	req := &pb.GetExRequest{VersionId: ref.Version}
	req.SetFolderAndName(&pb.FolderAndName{FolderId: s.folder, SecretName: ref.Path})
	named, err := s.payloads.GetEx(ctx, req, about(ref, payloadViewer))
	if err != nil {
		return secret.Secret{}, err
	}
	return read(named.GetSecretId())
}

func (s *Store) payload(ctx context.Context, ref secret.Ref, id, version string) (string, map[string]any, error) {
	payload, err := s.payloads.Get(ctx, &pb.GetPayloadRequest{SecretId: id, VersionId: version}, about(ref, payloadViewer))
	entries := map[string]any{}
	for _, entry := range payload.GetEntries() {
		entries[entry.GetKey()] = entry.GetTextValue()
		if binary, ok := entry.GetValue().(*pb.Payload_Entry_BinaryValue); ok {
			entries[entry.GetKey()] = secret.Bytes(binary.BinaryValue)
		}
	}
	return payload.GetVersionId(), entries, err
}

// List implements secret.Lister. Names have no levels, so the prefix is any start
// of a name, such as "shop-".
func (s *Store) List(ctx context.Context, prefix secret.Ref, limit int) ([]secret.Entry, error) {
	if isID(prefix.Path) {
		return nil, secret.Errorf(secret.Invalid, "An ID cannot be a prefix. Give the start of the names, such as shop-.")
	}
	var folder driver.Page[string] = func(string) ([]string, string, error) {
		byName, err := s.listFolder(ctx)
		return slices.Collect(maps.Keys(byName)), "", err
	}
	return driver.List(prefix, prefix.Path, limit, folder, func(name string) string { return name })
}
