// Package hosted has the blocks that run another provider: secrets_resource, secrets_unseal and secrets_data_source.
//
// They are served at the level of the protocol, in front of the framework. The framework drops the private data of a resource
// that is moved from the old SDK, gives Create nothing from its plan, and cannot tell the CLI that a result may differ from its plan.
package hosted

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	rawmsgpack "github.com/vmihailenco/msgpack/v5"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/msgpack"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/host"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/seal"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

type server struct {
	tfprotov6.ProviderServer
	latestRun func() *block.Run
	run       atomic.Pointer[run] // nil until the provider is configured
}

// Serve adds this family to a server. latestRun returns the run that the server's last Configure started.
func Serve(others tfprotov6.ProviderServer, latestRun func() *block.Run) tfprotov6.ProviderServer {
	return &server{ProviderServer: others, latestRun: latestRun}
}

// run is what this family's blocks share in one plan or one apply.
type run struct {
	*block.Run
	providers  host.Providers
	keys       seal.Keyring
	sealingKey cty.Value
	startedAt  time.Time

	// refreshed has an instance for each sealed_state that a refresh has returned. An apply refreshes nothing.
	refreshed sync.Map
	// planned has a *plannedChange for each token that a plan has put in private state.
	planned sync.Map
	// unopened has the secrets of each sealed_results that this plan leaves unchanged, until a secrets_unseal opens it.
	unopened sync.Map
	// ending has the secrets of each sealed_results that this plan changes, or may change.
	ending sync.Map
	// stored has the secrets that this plan has read, to learn which of them a consumer has.
	stored driver.Cache[secret.Ref, secret.Secret]
	// replaced has a predecessor for each sealed_state that this apply has destroyed as half of a replacement.
	replaced sync.Map
}

func (s *server) ConfigureProvider(
	ctx context.Context, req *tfprotov6.ConfigureProviderRequest,
) (*tfprotov6.ConfigureProviderResponse, error) {
	resp, err := s.ProviderServer.ConfigureProvider(ctx, req)
	shared := s.latestRun()
	if err != nil || shared == nil {
		return resp, err
	}
	var settings map[string]rawmsgpack.RawMessage
	err = rawmsgpack.Unmarshal(req.Config.MsgPack, &settings)
	setting := func(name string, t cty.Type) cty.Value {
		v := cty.NullVal(t)
		if err == nil && len(settings[name]) > 0 {
			v, err = msgpack.Unmarshal(settings[name], t)
		}
		return v
	}
	r := &run{Run: shared, sealingKey: setting("sealing_key", cty.String), startedAt: time.Now()}
	r.providers.Settings, r.providers.CLIVersion = setting("hosted", cty.DynamicPseudoType), req.TerraformVersion
	if err != nil {
		return nil, errUnreadable()
	}
	r.keys.Stores = shared.Stores()
	shared.CloseAtExit(r.providers.Close)
	s.run.Store(r)
	return resp, nil
}

func (s *server) GetProviderSchema(
	ctx context.Context, req *tfprotov6.GetProviderSchemaRequest,
) (*tfprotov6.GetProviderSchemaResponse, error) {
	resp, err := s.ProviderServer.GetProviderSchema(ctx, req)
	if err == nil {
		resp.ResourceSchemas[resourceName] = resourceBlock().schema
		resp.DataSourceSchemas[dataSourceName] = dataBlock().schema
		for name, d := range ephemeralBlocks {
			resp.EphemeralResourceSchemas[name] = d().schema
		}
	}
	return resp, err
}

func (s *server) GetMetadata(ctx context.Context, req *tfprotov6.GetMetadataRequest) (*tfprotov6.GetMetadataResponse, error) {
	resp, err := s.ProviderServer.GetMetadata(ctx, req)
	if err == nil {
		resp.Resources = append(resp.Resources, tfprotov6.ResourceMetadata{TypeName: resourceName})
		resp.DataSources = append(resp.DataSources, tfprotov6.DataSourceMetadata{TypeName: dataSourceName})
		for name := range ephemeralBlocks {
			resp.EphemeralResources = append(resp.EphemeralResources, tfprotov6.EphemeralResourceMetadata{TypeName: name})
		}
	}
	return resp, err
}

// operation is one call from the CLI.
type operation struct {
	*run
	report host.Report
	diags  diag.Diagnostics
}

func (s *server) begin() *operation { return &operation{run: s.run.Load()} }

// fail reports an error, if there is one. The action is as for block.Report.
func (op *operation) fail(action string, err error) bool {
	if err == host.ErrReported { //nolint:errorlint // It is never wrapped.
		return true
	}
	return block.Report(&op.diags, path.Empty(), action, err)
}

// diagnostics returns the hosted provider's, and then this provider's own.
func (op *operation) diagnostics() (all []*tfprotov6.Diagnostic) {
	add := func(isWarning bool, summary, detail string) *tfprotov6.Diagnostic {
		d := &tfprotov6.Diagnostic{Severity: tfprotov6.DiagnosticSeverityError, Summary: summary, Detail: detail}
		if isWarning {
			d.Severity = tfprotov6.DiagnosticSeverityWarning
		}
		all = append(all, d)
		return d
	}
	for _, d := range op.report.Diagnostics() {
		add(d.Warning, d.Summary, d.Detail)
	}
	for _, d := range op.diags {
		added := add(d.Severity() == diag.SeverityWarning, d.Summary(), d.Detail())
		if about, ok := d.(diag.DiagnosticWithPath); ok {
			added.Attribute = pathTo(about.Path().String())
		}
	}
	return all
}

func pathTo(name string) *tftypes.AttributePath {
	return tftypes.NewAttributePath().WithAttributeName(name)
}
