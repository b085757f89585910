package gcp

import (
	"context"
	"net/url"
	"strings"

	pb "cloud.google.com/go/secretmanager/apiv1/secretmanagerpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// call is what send needs to know beside the request.
type call struct {
	method
	about name
	// resource is what the request names, if that is not the secret but a version or the parent.
	resource string
	carries  secret.Value
}

// method is what is the same for every call of one RPC.
type method struct {
	// permission is what the call needs, and role is the least that has it.
	permission, role string
	quota            quota
	// routedBy is the field of the request by which Google's front end picks a region.
	routedBy string
	// once is true if a repeat would have its effect again.
	once bool
}

var (
	accessing      = method{permission: "versions.access", role: "secretAccessor", quota: accesses, routedBy: "name"}
	gettingVersion = method{permission: "versions.get", role: "viewer", quota: reads, routedBy: "name"}
	getting        = method{permission: "secrets.get", role: "viewer", quota: reads, routedBy: "name"}
	listing        = method{permission: "secrets.list", role: "viewer", quota: reads, routedBy: "parent"}
	adding         = method{permission: "versions.add", role: "secretVersionAdder", quota: writes, routedBy: "parent", once: true}
	disabling      = method{permission: "versions.disable", role: "secretVersionManager", quota: writes, routedBy: "name"}
	creating       = method{permission: "secrets.create", role: "admin", quota: writes, routedBy: "parent"}
	updating       = method{permission: "secrets.update", role: "admin", quota: writes, routedBy: "secret.name"}
	deleting       = method{permission: "secrets.delete", role: "admin", quota: writes, routedBy: "name"}
)

// send makes one call. It logs in, waits for the quota, retries and classifies.
func send[In, Out any](
	ctx context.Context, s *Store, c call, rpc func(api, context.Context, *In, ...grpc.CallOption) (*Out, error), in *In,
) (out *Out, err error) {
	ctx, cancel := retry.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	if c.resource == "" {
		c.resource = c.about.String()
	}
	who, err := s.identity()
	if err != nil {
		return nil, err
	}
	endpoint, err := s.endpointFor(c.about.location, who.domain)
	if err != nil {
		return nil, err
	}
	conn, err := s.conns.To(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	unavailable := false
	req := retry.Request{Changes: c.quota == writes, NotIdempotent: c.once, Quota: s.quota(c.quota, c.about.project)}
	err = retry.Do(ctx, req, func() *retry.Failure {
		if unavailable {
			conn.ResetConnectBackoff() // gRPC would otherwise add a pause of its own
		}
		token, failed := who.token(ctx)
		if unavailable = false; failed != nil {
			return failed
		}
		headers := []string{"authorization", "Bearer " + token.Text(), "x-goog-request-params", c.routedBy + "=" + url.QueryEscape(c.resource)}
		if who.quotaProject != "" {
			headers = append(headers, "x-goog-user-project", who.quotaProject)
		}
		var reached peer.Peer
		out, err = rpc(pb.NewSecretManagerServiceClient(conn), metadata.AppendToOutgoingContext(ctx, headers...), in, grpc.Peer(&reached))
		if err == nil {
			return damaged(c, out)
		}
		st := status.Convert(err)
		said := strings.TrimRight(secret.Scrub(st.Message(), c.carries, token), ". ")
		failed = driver.CallFailure(classify(st, c, said), st.Code(), reached)
		failed.Err.Said, failed.After, failed.CutShort = said, pauseAskedBy(st), ctx.Err() != nil
		// An error that the service did not foresee says nothing of what it had done by then.
		failed.MayHaveActed = failed.MayHaveActed || st.Code() == codes.Unknown || st.Code() == codes.DataLoss
		unavailable = st.Code() == codes.Unavailable
		return failed
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

// damaged fails a reply whose payload does not have its checksum.
func damaged(c call, reply any) *retry.Failure {
	accessed, ok := reply.(*pb.AccessSecretVersionResponse)
	payload := accessed.GetPayload()
	if !ok || payload != nil && (payload.DataCrc32C == nil || *payload.DataCrc32C == checksum(payload.Data)) {
		return nil
	}
	return &retry.Failure{Again: retry.AFewTimes, Err: secret.Errorf(secret.BadReply,
		"The value of %s kept arriving damaged: it is absent, or does not have its checksum. Check the endpoint and any proxy.", c.resource)}
}

// saidBy returns the service's own words, if err is of the given kind.
func saidBy(err error, kind secret.Kind) string {
	if secret.Is(err, kind) {
		return secret.AsError(err).Said
	}
	return ""
}
