package fakelockbox

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	pb "github.com/yandex-cloud/go-genproto/yandex/cloud/lockbox/v1"
	"github.com/yandex-cloud/go-genproto/yandex/cloud/operation"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Entries is a payload. A value is a string or a []byte.
type Entries = map[string]any

type stored struct {
	*pb.Secret
	versions []*pb.Version
	payloads map[string]Entries // by version
}

func (s *Server) add(name string) *stored {
	added := &stored{
		Secret:   &pb.Secret{Id: newID("e6q"), FolderId: Folder, Name: name, Status: pb.Secret_ACTIVE, CreatedAt: timestamppb.Now()},
		payloads: map[string]Entries{},
	}
	s.secrets = append(s.secrets, added)
	return added
}

func (st *stored) addVersion(entries Entries) *pb.Version {
	st.CurrentVersion = &pb.Version{
		Id: newID("e6q"), SecretId: st.Id, Status: pb.Version_ACTIVE,
		CreatedAt: timestamppb.Now(), PayloadEntryKeys: slices.Sorted(maps.Keys(entries)),
	}
	st.versions, st.payloads[st.CurrentVersion.Id] = append(st.versions, st.CurrentVersion), entries
	return st.CurrentVersion
}

func (s *Server) named(name string) *stored {
	for _, st := range s.secrets {
		if st.Name == name {
			return st
		}
	}
	return nil
}

func (s *Server) withID(id string) (*stored, error) {
	for _, st := range s.secrets {
		if st.Id == id {
			return st, nil
		}
	}
	return nil, status.Errorf(codes.NotFound, "Secret %s not found", id)
}

// Put makes entries the whole of a secret, as someone else would, and gives the secret's ID.
func (s *Server) Put(name string, entries Entries) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	st := s.named(name)
	if st == nil {
		st = s.add(name)
	}
	st.addVersion(entries)
	return st.Id
}

// Get gives a secret's current entries, or nil if it is absent, deactivated or scheduled for destruction.
func (s *Server) Get(name string) Entries {
	s.mu.Lock()
	defer s.mu.Unlock()
	if st := s.named(name); st != nil && st.Status == pb.Secret_ACTIVE && st.CurrentVersion.GetStatus() == pb.Version_ACTIVE {
		return st.payloads[st.CurrentVersion.GetId()]
	}
	return nil
}

// Edit changes what is known about a secret, such as its status.
func (s *Server) Edit(name string, edit func(*pb.Secret)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(s.named(name).Secret)
}

// Names lists every secret, the inactive ones too.
func (s *Server) Names() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, st := range s.secrets {
		names = append(names, st.Name)
	}
	return names
}

func (s *Server) texts() any {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []any
	for _, st := range s.secrets {
		for _, entries := range st.payloads {
			all = append(all, entries)
		}
	}
	return all
}

func patched(base Entries, changes []*pb.PayloadEntryChange) (Entries, error) {
	entries := Entries{}
	maps.Copy(entries, base)
	for _, change := range changes {
		switch {
		case len(change.GetBinaryValue()) > 0:
			entries[change.GetKey()] = change.GetBinaryValue()
		case change.GetTextValue() != "":
			entries[change.GetKey()] = change.GetTextValue()
		default:
			delete(entries, change.GetKey())
		}
	}
	if len(changes) == 0 || len(entries) == 0 {
		return nil, status.Error(codes.InvalidArgument, "A version has at least one entry")
	}
	return entries, nil
}

// page cuts lists short whatever size is asked for, as a server may.
func page[T any](all []T, token string) ([]T, string) {
	const size = 5
	from, _ := strconv.Atoi(token)
	if all = all[min(from, len(all)):]; len(all) <= size {
		return all, ""
	}
	return all[:size], strconv.Itoa(from + size)
}

type secretService struct {
	pb.UnimplementedSecretServiceServer
	s *Server
}

func (v secretService) Get(_ context.Context, req *pb.GetSecretRequest) (*pb.Secret, error) {
	st, err := v.s.withID(req.GetSecretId())
	if err != nil {
		return nil, err
	}
	return st.Secret, nil
}

func (v secretService) List(_ context.Context, req *pb.ListSecretsRequest) (*pb.ListSecretsResponse, error) {
	if req.GetFolderId() != Folder {
		return nil, status.Error(codes.NotFound, "Folder not found")
	}
	// The token is an ID and not a position, so that a deletion between two pages hides no other secret.
	rest := slices.DeleteFunc(slices.Clone(v.s.secrets), func(st *stored) bool { return st.Id <= req.GetPageToken() })
	slices.SortFunc(rest, func(a, b *stored) int { return strings.Compare(a.Id, b.Id) })
	secrets, more := page(rest, "")
	reply := &pb.ListSecretsResponse{}
	if more != "" {
		reply.NextPageToken = secrets[len(secrets)-1].Id
	}
	for _, st := range secrets {
		reply.Secrets = append(reply.Secrets, st.Secret)
	}
	return reply, nil
}

func (v secretService) ListVersions(_ context.Context, req *pb.ListVersionsRequest) (*pb.ListVersionsResponse, error) {
	st, err := v.s.withID(req.GetSecretId())
	if err != nil {
		return nil, err
	}
	versions, next := page(st.versions, req.GetPageToken())
	return &pb.ListVersionsResponse{Versions: versions, NextPageToken: next}, nil
}

func (v secretService) Create(_ context.Context, req *pb.CreateSecretRequest) (*operation.Operation, error) {
	entries, err := patched(nil, req.GetVersionPayloadEntries())
	switch {
	case err != nil:
		return nil, err
	case req.GetFolderId() != Folder:
		return nil, status.Error(codes.NotFound, "Folder not found")
	case v.s.named(req.GetName()) != nil:
		return nil, status.Error(codes.AlreadyExists, "The name is taken")
	}
	st := v.s.add(req.GetName())
	st.Labels, st.Description = req.GetLabels(), req.GetDescription()
	st.addVersion(entries)
	return v.s.started(st.Secret)
}

func (v secretService) AddVersion(_ context.Context, req *pb.AddVersionRequest) (*operation.Operation, error) {
	st, err := v.s.withID(req.GetSecretId())
	if err != nil {
		return nil, err
	}
	if st.Status != pb.Secret_ACTIVE {
		return nil, status.Error(codes.FailedPrecondition, "The secret is not active")
	}
	base := st.payloads[req.GetBaseVersionId()]
	if base == nil && st.CurrentVersion.GetStatus() == pb.Version_ACTIVE {
		base = st.payloads[st.CurrentVersion.GetId()]
	}
	entries, err := patched(base, req.GetPayloadEntries())
	if err != nil {
		return nil, err
	}
	return v.s.started(st.addVersion(entries))
}

func (v secretService) edit(id string, edit func(*stored)) (*operation.Operation, error) {
	st, err := v.s.withID(id)
	if err != nil {
		return nil, err
	}
	edit(st)
	return v.s.started(st.Secret)
}

func (v secretService) Activate(_ context.Context, req *pb.ActivateSecretRequest) (*operation.Operation, error) {
	return v.edit(req.GetSecretId(), func(st *stored) { st.Status = pb.Secret_ACTIVE })
}

func (v secretService) Deactivate(_ context.Context, req *pb.DeactivateSecretRequest) (*operation.Operation, error) {
	return v.edit(req.GetSecretId(), func(st *stored) { st.Status = pb.Secret_INACTIVE })
}

func (v secretService) ScheduleVersionDestruction(
	_ context.Context, req *pb.ScheduleVersionDestructionRequest,
) (*operation.Operation, error) {
	st, err := v.s.withID(req.GetSecretId())
	if err != nil {
		return nil, err
	}
	for _, version := range st.versions {
		if version.Id == req.GetVersionId() {
			version.Status = pb.Version_SCHEDULED_FOR_DESTRUCTION
			return v.s.started(version)
		}
	}
	return nil, status.Error(codes.NotFound, "Version not found")
}

func (v secretService) Delete(_ context.Context, req *pb.DeleteSecretRequest) (*operation.Operation, error) {
	return v.edit(req.GetSecretId(), func(st *stored) {
		v.s.secrets = slices.DeleteFunc(v.s.secrets, func(other *stored) bool { return other == st })
	})
}

func (v secretService) Update(_ context.Context, req *pb.UpdateSecretRequest) (*operation.Operation, error) {
	if !slices.Equal(req.GetUpdateMask().GetPaths(), []string{"labels"}) {
		return nil, status.Error(codes.InvalidArgument, "This server updates only labels")
	}
	return v.edit(req.GetSecretId(), func(st *stored) { st.Labels = req.GetLabels() })
}

type payloadService struct {
	pb.UnimplementedPayloadServiceServer
	s *Server
}

func (v payloadService) Get(_ context.Context, req *pb.GetPayloadRequest) (*pb.Payload, error) {
	st, err := v.s.withID(req.GetSecretId())
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(st.versions, func(version *pb.Version) bool {
		return version.Id == req.GetVersionId() || req.GetVersionId() == "" && version == st.CurrentVersion
	})
	if i < 0 {
		return nil, status.Error(codes.NotFound, "Version not found")
	}
	if st.Status != pb.Secret_ACTIVE || st.versions[i].Status != pb.Version_ACTIVE {
		return nil, status.Error(codes.FailedPrecondition, "The secret or version is not active")
	}
	payload := &pb.Payload{VersionId: st.versions[i].Id}
	for key, value := range st.payloads[payload.VersionId] {
		entry := &pb.Payload_Entry{Key: key}
		if text, ok := value.(string); ok {
			entry.SetTextValue(text)
		} else {
			entry.SetBinaryValue(value.([]byte))
		}
		payload.Entries = append(payload.Entries, entry)
	}
	return payload, nil
}

func (v payloadService) GetEx(ctx context.Context, req *pb.GetExRequest) (*pb.GetExResponse, error) {
	st := v.s.named(req.GetFolderAndName().GetSecretName())
	if st == nil || req.GetFolderAndName().GetFolderId() != Folder {
		return nil, status.Error(codes.NotFound, "Secret not found")
	}
	payload, err := v.Get(ctx, &pb.GetPayloadRequest{SecretId: st.Id, VersionId: req.GetVersionId()})
	reply := &pb.GetExResponse{SecretId: st.Id, VersionId: payload.GetVersionId(), Entries: map[string][]byte{}}
	for _, entry := range payload.GetEntries() {
		reply.Entries[entry.GetKey()] = append([]byte(entry.GetTextValue()), entry.GetBinaryValue()...)
	}
	return reply, err
}
