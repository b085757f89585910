package kubernetes

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// pageSize keeps a page within secret.MaxReplyBytes, if each Secret has up to 128 KiB of annotations.
const pageSize = "250"

// Read implements secret.Reader.
func (s *Store) Read(ctx context.Context, ref secret.Ref) (secret.Secret, error) {
	if ref.Version != "" {
		return secret.Secret{}, secret.Errorf(secret.Unsupported, "A Kubernetes Secret has no history. Remove the version.").On("version")
	}
	found, err := s.getSettled(ctx, request{verb: verbGet, ref: ref})
	if err != nil {
		return secret.Secret{}, err
	}
	return secret.Secret{Meta: found.meta(), Value: found.value()}, nil
}

// Describe implements secret.Describer. The server sends no data, although RBAC takes it for a read.
func (s *Store) Describe(ctx context.Context, ref secret.Ref) (secret.Meta, error) {
	found, err := s.getSettled(ctx, request{verb: verbGet, ref: ref, as: "PartialObjectMetadata"})
	if err != nil {
		return secret.Meta{}, secret.Unless(err, secret.Missing)
	}
	return found.meta(), nil
}

// getSettled lets the second of someone else's write pass, so that managedFields shows any later one.
func (s *Store) getSettled(ctx context.Context, req request) (*object, error) {
	found, err := s.sendForObject(ctx, req)
	if err != nil || !slices.ContainsFunc(found.writers(), found.mayWriteAgainUnseen) {
		return found, err
	}
	if err := retry.Sleep(ctx, time.Second); err != nil {
		return nil, secret.AsError(err)
	}
	return s.sendForObject(ctx, req)
}

// List implements secret.Lister. Names have no levels, so the prefix is a namespace and any start of a name.
func (s *Store) List(ctx context.Context, prefix secret.Ref, limit int) ([]secret.Entry, error) {
	namespace, start, _ := strings.Cut(prefix.Path, "/")
	prefix.Store = Name
	var pages driver.Page[object] = func(token string) ([]object, string, error) {
		query := url.Values{"limit": {pageSize}}
		if token != "" {
			query.Set("continue", token)
		}
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []object        `json:"items"`
		}
		_, err := s.send(ctx, request{verb: verbList, ref: prefix, query: query, as: "PartialObjectMetadataList"}, &page)
		return page.Items, page.Metadata.Continue, err
	}
	return driver.List(prefix, namespace+"/"+start, limit, pages, func(item object) string {
		return namespace + "/" + item.Metadata.Name
	})
}
