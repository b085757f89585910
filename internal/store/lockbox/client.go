// Package lockbox is the Yandex Lockbox store, on the service's generated gRPC stubs.
package lockbox

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"github.com/yandex-cloud/go-genproto/yandex/cloud/endpoint"
	pb "github.com/yandex-cloud/go-genproto/yandex/cloud/lockbox/v1"
	"github.com/yandex-cloud/go-genproto/yandex/cloud/operation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

const defaultEndpoint = "api.cloud.yandex.net:443"

// Config is the provider's lockbox block. The YC_* variables fill what is empty.
type Config struct {
	Token     secret.Value
	KeyFile   secret.Value `setting:"service_account_key_file"` // a path, or the key itself
	FolderID  string
	Endpoint  string
	Timeout   time.Duration
	UserAgent string
}

// Store is the lockbox store.
type Store struct {
	folder   string
	endpoint driver.Endpoint
	timeout  time.Duration
	identity identity

	secrets    pb.SecretServiceClient
	payloads   pb.PayloadServiceClient
	operations operation.OperationServiceClient

	addresses driver.Cache[struct{}, map[string]string] // by service
	token     driver.Cache[struct{}, secret.Value]
	conns     driver.Connections
	ids       sync.Map                     // name to ID, as last listed
	spellings driver.Cache[string, string] // path to what Identify made of it
}

// New checks the settings and reads the key file. It makes no request.
func New(c Config) (*Store, error) {
	s := &Store{folder: cmp.Or(c.FolderID, os.Getenv("YC_FOLDER_ID")), timeout: c.Timeout, conns: driver.Connections{UserAgent: c.UserAgent}}
	var err error
	if s.endpoint, err = driver.ParseEndpoint(cmp.Or(c.Endpoint, os.Getenv("YC_ENDPOINT"), defaultEndpoint), defaultEndpoint); err != nil {
		return nil, secret.Errorf(secret.Unconfigured, "%s Check the provider's lockbox block and YC_ENDPOINT.", err)
	}
	if s.identity, err = findIdentity(c); err != nil {
		return nil, err
	}
	s.secrets = pb.NewSecretServiceClient(channel{s, "lockbox"})
	s.payloads = pb.NewPayloadServiceClient(channel{s, "lockbox-payload"})
	s.operations = operation.NewOperationServiceClient(channel{s, "operation"})
	return s, nil
}

// CheckEndpoint refuses what cannot be Config.Endpoint.
func CheckEndpoint(text string) error {
	_, err := driver.ParseEndpoint(text, defaultEndpoint)
	return err
}

// conn gives the connection to a service, whose address the endpoint tells.
func (s *Store) conn(ctx context.Context, service string) (*grpc.ClientConn, error) {
	if service == discovery {
		return s.conns.To(ctx, s.endpoint)
	}
	addresses, err := s.addresses.Get(ctx, struct{}{}, s.discover)
	if err != nil {
		return nil, err
	}
	return s.conns.To(ctx, s.endpoint.At(cmp.Or(addresses[service], s.endpoint.Address)))
}

// discover asks where each service is. An endpoint that cannot say, such as a
// proxy, is taken to serve them all.
func (s *Store) discover(ctx context.Context) (map[string]string, time.Time, error) {
	list, err := endpoint.NewApiEndpointServiceClient(channel{s, discovery}).List(ctx, &endpoint.ListApiEndpointsRequest{})
	switch {
	case secret.Is(err, secret.Missing, secret.Denied):
		// A caller must not take this for a secret that is missing or denied.
		return nil, time.Time{}, secret.Errorf(secret.Unconfigured,
			"%s does not answer as Yandex Cloud's API. Check the endpoint.", s.endpoint.Address)
	case err != nil && !driver.HasStatus(err, codes.Unimplemented):
		return nil, time.Time{}, err
	}
	addresses := map[string]string{}
	for _, e := range list.GetEndpoints() {
		addresses[e.GetId()] = e.GetAddress()
	}
	return addresses, time.Now().Add(24 * time.Hour), nil
}

const maxPage = 1000
