package hosted

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/host"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

var ephemeralBlocks = map[string]func() definition{unsealName: unsealBlock, dataSourceName: ephemeralDataBlock}

func (s *server) validate(d definition, encoded *tfprotov6.DynamicValue) []*tfprotov6.Diagnostic {
	op := s.begin()
	op.fail("accept the arguments", op.decode(d, encoded).validate())
	return op.diagnostics()
}

func (s *server) ValidateDataResourceConfig(
	ctx context.Context, req *tfprotov6.ValidateDataResourceConfigRequest,
) (*tfprotov6.ValidateDataResourceConfigResponse, error) {
	if req.TypeName != dataSourceName {
		return s.ProviderServer.ValidateDataResourceConfig(ctx, req)
	}
	return &tfprotov6.ValidateDataResourceConfigResponse{Diagnostics: s.validate(dataBlock(), req.Config)}, nil
}

func (s *server) ReadDataSource(ctx context.Context, req *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	if req.TypeName != dataSourceName {
		return s.ProviderServer.ReadDataSource(ctx, req)
	}
	op := s.begin()
	resp := &tfprotov6.ReadDataSourceResponse{}
	if m := op.decode(dataBlock(), req.Config); m != nil && !op.fail("read the hosted data source", op.readExports(ctx, m)) {
		resp.State = op.encode(dataBlock(), m)
	}
	resp.Diagnostics = op.diagnostics()
	return resp, nil
}

// dataSource refuses under metadata_only, since nothing tells whether the hosted provider would ask for a value.
func (op *operation) dataSource(ctx context.Context, m model) (*host.Type, error) {
	if op.MetadataOnly {
		return nil, secret.ErrMetadataOnly
	}
	return op.providers.DataSource(ctx, m.text("type"), &op.report)
}

func (op *operation) readExports(ctx context.Context, m model) error {
	op.noteSecrets(m)
	typ, err := op.dataSource(ctx, m)
	if err != nil {
		return err
	}
	config, err := checkArguments(typ, m, "the ephemeral block secrets_data_source instead", openInstead)
	if err != nil {
		return err
	}
	state, err := typ.ReadData(ctx, config)
	if err == nil {
		m["results"], err = op.results(typ, m, state, nil, openInstead)
	}
	return err
}

func (s *server) ValidateEphemeralResourceConfig(
	ctx context.Context, req *tfprotov6.ValidateEphemeralResourceConfigRequest,
) (*tfprotov6.ValidateEphemeralResourceConfigResponse, error) {
	d, ours := ephemeralBlocks[req.TypeName]
	if !ours {
		return s.ProviderServer.ValidateEphemeralResourceConfig(ctx, req)
	}
	return &tfprotov6.ValidateEphemeralResourceConfigResponse{Diagnostics: s.validate(d(), req.Config)}, nil
}

func (s *server) OpenEphemeralResource(
	ctx context.Context, req *tfprotov6.OpenEphemeralResourceRequest,
) (*tfprotov6.OpenEphemeralResourceResponse, error) {
	d, ours := ephemeralBlocks[req.TypeName]
	if !ours {
		return s.ProviderServer.OpenEphemeralResource(ctx, req)
	}
	op := s.begin()
	m := op.decode(d(), req.Config)
	results, action, err := cty.DynamicVal, "read the hosted data source", error(nil)
	switch {
	case m == nil:
		return &tfprotov6.OpenEphemeralResourceResponse{Diagnostics: op.diagnostics()}, nil
	case m.isDisabled():
		results = cty.NullVal(cty.DynamicPseudoType)
	case op.run == nil || !cty.ObjectVal(m).IsWhollyKnown():
	case req.TypeName == unsealName:
		action = "open the sealed value"
		results, err = op.unseal(ctx, m.text("sealed"))
	default:
		results, err = op.readAll(ctx, m)
	}
	if secret.Is(err, secret.NotYetKnown) {
		op.diags.AddWarning(block.SummaryOf(secret.NotYetKnown), err.Error())
	} else {
		op.fail(action, err)
	}
	if m["results"] = results; err != nil {
		m["results"] = cty.DynamicVal
	}
	result := op.encode(d(), m)
	return &tfprotov6.OpenEphemeralResourceResponse{Result: result, Diagnostics: op.diagnostics()}, nil
}

func (op *operation) unseal(ctx context.Context, sealed string) (cty.Value, error) {
	op.unopened.Delete(sealed)
	content, _, err := op.keys.Open(ctx, sealed)
	if err != nil {
		return cty.NilVal, secret.AsError(err).On("sealed")
	}
	results, err := ctyjson.Unmarshal(content, cty.DynamicPseudoType)
	if err != nil {
		return cty.NilVal, block.InvalidArgument("sealed", "The value is not the sealed_results of a secrets_resource. "+
			"If it is a sealed_state, name the attributes that you need in export_sealed, and give sealed_results.")
	}
	for _, text := range host.Texts(results) {
		op.Ledger.NoteOpened(secret.NewValue(text))
	}
	return results, nil
}

func (op *operation) readAll(ctx context.Context, m model) (cty.Value, error) {
	op.report.Secrets.AddUnlikely(m["arguments"]) // Any of them may be ephemeral.
	typ, err := op.dataSource(ctx, m)
	if err != nil {
		return cty.NilVal, err
	}
	config, err := typ.Config(m["arguments"])
	if err != nil {
		return cty.NilVal, err
	}
	return typ.ReadData(ctx, config)
}

func (s *server) CloseEphemeralResource(
	ctx context.Context, req *tfprotov6.CloseEphemeralResourceRequest,
) (*tfprotov6.CloseEphemeralResourceResponse, error) {
	if _, ours := ephemeralBlocks[req.TypeName]; ours {
		return &tfprotov6.CloseEphemeralResourceResponse{}, nil
	}
	return s.ProviderServer.CloseEphemeralResource(ctx, req)
}
