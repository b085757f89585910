package lockbox

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/hashicorp/go-uuid"
	"github.com/yandex-cloud/go-genproto/yandex/cloud/operation"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// The services that take no token.
const (
	discovery = "endpoint"
	login     = "iam"
)

// subject is a call option that says what the call is about, for its errors.
type subject struct {
	grpc.EmptyCallOption
	name    string
	role    string // the least role that allows the call
	writes  bool
	carries secret.Value
}

// The roles that allow calls.
const (
	viewer        = "lockbox.viewer"
	payloadViewer = "lockbox.payloadViewer"
	editor        = "lockbox.editor"
)

// channel is what the generated clients call through. It finds the service, adds
// the token, retries and classifies.
type channel struct {
	store   *Store
	service string
}

func (channel) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, errors.ErrUnsupported // no call of Lockbox streams
}

func (c channel) Invoke(ctx context.Context, method string, req, reply any, options ...grpc.CallOption) error {
	ctx, cancel := context.WithTimeout(ctx, c.store.timeout)
	defer cancel()
	about := subject{name: c.store.endpoint.Address}
	for _, option := range options {
		if given, ok := option.(subject); ok {
			about = given
		}
	}
	conn, err := c.store.conn(ctx, c.service)
	if err != nil {
		return err
	}
	if c.service != discovery && c.service != login {
		token, err := c.store.token.Get(ctx, struct{}{}, c.store.logIn)
		if err != nil {
			return err
		}
		about.carries = secret.NewValue([]any{about.carries.Reveal(), token.Reveal()})
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token.Text())
	}
	if about.writes {
		// With the same key, a repeat gets the first attempt's operation back.
		key, err := uuid.GenerateUUID()
		if err != nil {
			return secret.AsError(err)
		}
		ctx = metadata.AppendToOutgoingContext(ctx, "idempotency-key", key)
	}
	repeated := false
	return retry.Do(ctx, retry.Request{Changes: about.writes}, func() *retry.Failure {
		if repeated {
			conn.ResetConnectBackoff() // gRPC would otherwise add a pause of its own
		}
		var reached peer.Peer
		err := conn.Invoke(ctx, method, req, reply, append(options, grpc.Peer(&reached))...)
		if err == nil {
			return nil
		}
		st := status.Convert(err)
		failed := driver.CallFailure(classify(st, path.Base(method), about), st.Code(), reached)
		failed.CutShort, repeated = errors.Is(ctx.Err(), context.Canceled), true
		return failed
	})
}

func classify(st *status.Status, call string, about subject) *secret.Error {
	said := strings.TrimRight(secret.Scrub(st.Message(), about.carries), ". ")
	switch st.Code() {
	case codes.NotFound:
		return secret.Errorf(secret.Missing, "%s does not exist (%s).", about.name, said)
	case codes.PermissionDenied:
		if about.role == "" {
			return secret.Errorf(secret.Denied, "Yandex Cloud denied %s (%s).", about.name, said)
		}
		return secret.Errorf(secret.Denied, "Lockbox denied %s on %s (%s). The role %s allows it, on the secret or its folder. "+
			"A secret with its own KMS key also needs kms.keys.encrypterDecrypter on that key.", call, about.name, said, about.role)
	case codes.Unauthenticated:
		return secret.Errorf(secret.BadLogin, "Yandex Cloud refused the credentials (%s). "+
			"An IAM token lasts at most 12 hours; `yc iam create-token` makes another.", said)
	case codes.AlreadyExists, codes.Aborted:
		return secret.Errorf(secret.Conflict, "%s was changed by someone else at the same time (%s). Apply again.", about.name, said)
	case codes.ResourceExhausted:
		// One code stands for throttling, which passes, and for limits, which do not.
		// Yandex calls both a quota, and ends the name of the first kind in ".rate".
		if lower := strings.ToLower(said); strings.Contains(lower, "quota") && !strings.Contains(lower, ".rate") ||
			strings.Contains(lower, "larger than max") {
			return secret.Errorf(secret.TooLarge, "%s on %s exceeds a quota or a limit (%s).", call, about.name, said)
		}
		return secret.Errorf(secret.Unreachable,
			"Yandex Cloud kept throttling %s (%s). Lower -parallelism, or raise the provider's timeout.", call, said)
	case codes.Unavailable, codes.Internal, codes.DeadlineExceeded, codes.Canceled:
		return secret.Errorf(secret.Unreachable, "Yandex Cloud did not answer %s on %s (%s). "+
			"Check the network and the endpoint, or raise the provider's timeout.", call, about.name, said)
	case codes.Unimplemented:
		return secret.Errorf(secret.BadReply, "The server does not know the call %s (%s). Check the endpoint.", call, said)
	}
	return secret.Errorf(secret.Failed, "Yandex Cloud refused %s on %s (%s: %s).", call, about.name, st.Code(), said)
}

// change makes a call that starts an operation, waits for its end, and decodes
// its response into result, if that is not nil.
func change[Request any](
	ctx context.Context,
	s *Store,
	about subject,
	call func(context.Context, *Request, ...grpc.CallOption) (*operation.Operation, error),
	req *Request,
	result proto.Message,
) error {
	about.role, about.writes = editor, true
	op, err := call(ctx, req, about)
	if err != nil {
		return err
	}
	about.writes = false
	if !op.GetDone() {
		err = retry.Await(ctx, func() (bool, error) {
			op, err = s.operations.Get(ctx, &operation.GetOperationRequest{OperationId: op.GetId()}, about)
			return op.GetDone(), err
		})
	}
	if secret.Is(err, secret.Missing) {
		err = secret.Errorf(secret.BadReply, "Yandex Cloud lost track of the operation on %s.", about.name)
	}
	if err != nil {
		return secret.Uncertain(err)
	}
	if failed := op.GetError(); failed != nil {
		return classify(status.FromProto(failed), "the operation", about)
	}
	if result != nil && op.GetResponse().UnmarshalTo(result) != nil {
		return secret.Uncertain(secret.Errorf(secret.BadReply,
			"The operation on %s ended without its result. Check the endpoint.", about.name))
	}
	return nil
}
