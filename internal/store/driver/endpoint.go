package driver

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/peer"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// Endpoint is a server that is sent a token.
type Endpoint struct {
	Address   string // host and port
	Plaintext bool
}

// ParseEndpoint reads a host with an optional port. On loopback, http:// in front turns TLS off.
// The example is for the error.
func ParseEndpoint(text, example string) (Endpoint, error) {
	address, plaintext := strings.CutPrefix(text, "http://")
	address = strings.TrimSuffix(strings.TrimPrefix(address, "https://"), "/")
	if address == "" || strings.ContainsAny(address, "/@ ") {
		return Endpoint{}, secret.Errorf(secret.Invalid, "The endpoint must be a host and port, such as %s.", example)
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		address += ":443"
	}
	if plaintext && !isOnLoopback(address) {
		return Endpoint{}, secret.Errorf(secret.Invalid,
			"An endpoint without TLS must be on loopback, since it is sent the token. Drop the http://.")
	}
	return Endpoint{address, plaintext}, nil
}

// At returns the endpoint of another address that this one has named. It goes without TLS
// only if both are on loopback.
func (e Endpoint) At(address string) Endpoint {
	return Endpoint{address, e.Plaintext && isOnLoopback(address)}
}

func isOnLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return IsLoopback(host)
}

// IsLoopback reports whether a host is this machine, so that a secret may go to it without TLS.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback()
}

// Connections keeps one gRPC connection to each endpoint.
type Connections struct {
	UserAgent string
	Options   []grpc.DialOption

	conns Cache[Endpoint, *grpc.ClientConn]
}

// To gives the connection to an endpoint. It is dialled by the first call.
func (c *Connections) To(ctx context.Context, e Endpoint) (*grpc.ClientConn, error) {
	return c.conns.First(ctx, e, func() (*grpc.ClientConn, error) { return c.connect(e) })
}

func (c *Connections) connect(e Endpoint) (*grpc.ClientConn, error) {
	transport := credentials.NewTLS(nil)
	if e.Plaintext {
		transport = insecure.NewCredentials()
	}
	conn, err := grpc.NewClient(e.Address, append([]grpc.DialOption{
		grpc.WithTransportCredentials(transport), grpc.WithUserAgent(c.UserAgent),
		grpc.WithDisableServiceConfig(), grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(secret.MaxReplyBytes)),
	}, c.Options...)...)
	if err != nil {
		return nil, secret.Errorf(secret.Unconfigured, "The server's address cannot be used: %s. Check the endpoint.", secret.Scrub(err.Error()))
	}
	return conn, nil
}

// HasStatus reports whether err is from a call that ended with the gRPC status code.
func HasStatus(err error, code codes.Code) bool { return secret.CodeOf(err) == code.String() }

// CallFailure says whether a gRPC call, whose status has been classified as err, is worth repeating.
// It leaves the code in err, for HasStatus.
func CallFailure(err *secret.Error, code codes.Code, reached peer.Peer) *retry.Failure {
	err.Code = code.String()
	failed := &retry.Failure{Err: err}
	switch {
	case err.Kind != secret.Unreachable:
	case reached.Addr == nil:
		failed.Again = retry.AFewTimes
	default:
		failed.Again, failed.MayHaveActed = retry.UntilTimeout, code != codes.ResourceExhausted
	}
	return failed
}

// NeverSent reports whether the error of an HTTP request shows that the request did not leave.
func NeverSent(err error) bool {
	op, _ := errors.AsType[*net.OpError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || op != nil && (op.Op == "dial" || op.Op == "proxyconnect")
}
