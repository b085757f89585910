package gcp

import (
	"context"
	"hash/crc32"
	"regexp"
	"time"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/grpc/codes"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// Secret Manager promises one thing about the order of events: a version can be accessed by its
// number as soon as it is added. The alias latest, and all metadata, may lag. So to find the current
// version, this store accesses the numbers after latest until one does not exist.

const latest = "latest"

func checksum(data []byte) int64 {
	return int64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)))
}

// accessed is the answer about one version.
type accessed struct {
	secretName string // as the service spells it
	number     int64  // 0 if there is no such version, or the service did not say
	data       []byte
	err        error
}

func (s *Store) access(ctx context.Context, n name, version string) (got accessed) {
	in := &pb.AccessSecretVersionRequest{Name: n.version(version)}
	out, err := send(ctx, s, call{method: accessing, about: n, resource: in.Name}, api.AccessSecretVersion, in)
	if driver.HasStatus(err, codes.FailedPrecondition) {
		return s.explainUnreadable(ctx, n, version, err)
	}
	if err != nil {
		return accessed{err: err}
	}
	if got.secretName, got.number = splitVersion(out.GetName()); got.number < 1 {
		return accessed{err: errNoNumber()}
	}
	got.data = out.GetPayload().GetData()
	return got
}

func errNoNumber() error {
	return secret.Errorf(secret.BadReply, "The reply of Secret Manager holds no version number. Check the endpoint and any proxy.")
}

// explainUnreadable tells a version that is disabled or destroyed from one that has a value and
// cannot give it, as when its KMS key is disabled. One code stands for all three.
func (s *Store) explainUnreadable(ctx context.Context, n name, version string, refusal error) accessed {
	// The message comes first, since the role that reads values may not read metadata.
	var v *pb.SecretVersion
	inState := regexp.MustCompile(`\[(\S+/versions/\d+)\] is in (DISABLED|DESTROYED) state`)
	if said := inState.FindStringSubmatch(saidBy(refusal, secret.Failed)); said != nil {
		v = &pb.SecretVersion{Name: said[1], State: pb.SecretVersion_State(pb.SecretVersion_State_value[said[2]])}
	} else {
		v, _ = s.getVersion(ctx, n, version) // Without it, the refusal stands as it is.
	}
	got := accessed{err: refusal}
	got.secretName, got.number = splitVersion(v.GetName())
	switch v.GetState() {
	case pb.SecretVersion_DISABLED:
		got.err = secret.Errorf(secret.Deleted, "Version %d of %s is disabled. To bring it back, run: %s",
			got.number, n, enableCommand(n, got.number))
	case pb.SecretVersion_DESTROYED:
		got.err = secret.Errorf(secret.Destroyed, "Version %d of %s is destroyed. Add a new version, or read an earlier one.",
			got.number, n)
	}
	return got
}

func enableCommand(n name, number int64) string {
	return "gcloud secrets versions enable " + decimal(number) + " --secret=" + n.id + " " + n.flags()
}

// accessNewer returns the newest version after the given number. Its number is 0 if there is none,
// or if the caller may not look.
func (s *Store) accessNewer(ctx context.Context, n name, after int64) (newest accessed, err error) {
	for number := after + 1; ; number++ {
		next := s.access(ctx, n, decimal(number))
		switch {
		case secret.Is(next.err, secret.Missing, secret.Denied):
			return newest, nil
		case next.number == number:
			newest = next
		case next.err != nil:
			return newest, next.err
		default:
			return newest, errNoNumber()
		}
	}
}

// accessRef returns the version that ref pins, or else the newest.
func (s *Store) accessRef(ctx context.Context, n name, ref secret.Ref) accessed {
	if ref.Version != "" && ref.Version != latest {
		if !madeOf(ref.Version, idLetters) {
			return accessed{err: secret.Errorf(secret.Invalid, "A version in Secret Manager is a number or an alias, "+
				"which has only the characters A-Z a-z 0-9 _ -. Change the version.").On("version")}
		}
		return s.access(ctx, n, ref.Version)
	}
	got := s.access(ctx, n, latest)
	if secret.Is(got.err, secret.Missing) {
		got.err = secret.Errorf(secret.Missing, "%s does not exist, or has no version yet.", n)
	} else if got.number == 0 {
		return got
	}
	if newer, err := s.accessNewer(ctx, n, got.number); err != nil {
		return accessed{err: err}
	} else if newer.number > 0 {
		return newer
	}
	return got
}

// ReadValue implements secret.ValueReader. It needs no metadata, whose quota is 150 times as tight.
func (s *Store) ReadValue(ctx context.Context, ref secret.Ref) (secret.Value, error) {
	found, err := s.read(ctx, ref, false)
	return found.Value, err
}

// Read implements secret.Reader. A version is a number or an alias.
func (s *Store) Read(ctx context.Context, ref secret.Ref) (secret.Secret, error) {
	return s.read(ctx, ref, true)
}

func (s *Store) read(ctx context.Context, ref secret.Ref, dated bool) (secret.Secret, error) {
	ctx, cancel := retry.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	n, err := s.resolve(ref)
	if err != nil {
		return secret.Secret{}, err
	}
	got := s.accessRef(ctx, n, ref)
	if got.err != nil {
		return secret.Secret{}, got.err
	}
	meta := secret.Meta{Status: secret.StatusLive, ID: got.secretName, Version: decimal(got.number), Serial: got.number}
	var value secret.Value
	if value, meta.Source, err = decode(got.data); err == nil && dated {
		meta.WrittenAt, err = s.writtenAt(ctx, n, got)
	}
	if err != nil {
		return secret.Secret{}, err
	}
	return secret.Secret{Meta: meta, Value: value}, nil
}

// writtenAt gives no time to a caller who may only access values.
func (s *Store) writtenAt(ctx context.Context, n name, got accessed) (time.Time, error) {
	// The checksum tells our version from one with its number in a secret that was made again.
	if own := s.lastWrite(n); numberOf(own.version) == got.number && own.checksum == checksum(got.data) {
		return own.version.GetCreateTime().AsTime(), nil
	}
	v, err := s.awaitVersion(ctx, n, got.number)
	if err != nil {
		return time.Time{}, secret.Unless(err, secret.Denied)
	}
	return v.GetCreateTime().AsTime(), nil
}
