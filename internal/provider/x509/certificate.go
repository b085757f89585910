package x509

import (
	"context"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/generate"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
)

type certificateResource struct{ signed }

var certificateKind = signed{
	Definition: block.Define("secrets_x509_certificate", certificateSchema),
	noun:       "certificate",
	movedFrom: []block.MovedSource{
		{Provider: "tls", ResourceType: "tls_self_signed_cert"},
		{Provider: "tls", ResourceType: "tls_locally_signed_cert"},
	},
	pemAttribute: "cert_pem",
}

func certificateSchema() schema.Schema {
	text := func(check validator.String, description string) schema.Attribute {
		return block.TextArgument(description+" No default.", check)
	}
	flag := func(description string) schema.Attribute {
		return schema.BoolAttribute{
			Optional: true, Computed: true, Default: booldefault.StaticBool(false), MarkdownDescription: description + " Defaults to `false`.",
		}
	}
	return withNames(schema.Schema{
		MarkdownDescription: "An X.509 certificate that is self-signed or signed by a CA, with a private key that stays in a secret " +
			"store. The certificate is not secret, and is kept in state. " +
			"An apply renews it within `early_renewal_hours` of its expiry, and issues it again when its key or its content changes.",
		Attributes: map[string]schema.Attribute{
			"private_key_from": text(block.ValidRef(), "For a self-signed certificate, a ref to its private key, "+keyFromDescription),
			"cert_request_pem": text(block.StringValidator("a certificate request in PEM", generate.CheckRequest),
				"For a certificate that a CA signs, the request in PEM. "+
					"The certificate takes its public key, subject and names from the request. "+
					"Requires `ca_cert_pem` and `ca_private_key_from`."),
			"ca_cert_pem": text(block.StringValidator("a certificate in PEM", generate.CheckAuthority),
				"The CA's certificate in PEM, or a chain that starts with it."),
			"ca_private_key_from": text(block.ValidRef(), "A ref to the CA's private key, "+keyFromDescription),
			"validity_period_hours": schema.Int64Attribute{
				Required: true, MarkdownDescription: "For how many hours the certificate is valid. They start five minutes before it is " +
					"issued, for clients whose clock is slow. A certificate never ends after its CA.",
			},
			"early_renewal_hours": schema.Int64Attribute{
				Optional: true, Computed: true,
				MarkdownDescription: "The first apply within this many hours of the certificate's expiry renews it. " +
					"It must be less than `validity_period_hours`. With 0, a certificate is renewed only once it has expired. " +
					"Defaults to a third of the validity. If you leave this out, a certificate that exists keeps its setting " +
					"until it is issued again.",
			},
			"allowed_uses": schema.ListAttribute{
				Required: true, ElementType: types.StringType, Validators: []validator.List{listvalidator.NoNullValues()},
				MarkdownDescription: "What the key may be used for: `" + strings.Join(generate.Uses(), "`, `") + "`.",
			},
			"is_ca_certificate": flag("Whether this is a CA's certificate. A CA also needs a subject, " +
				"and `cert_signing` in `allowed_uses`."),
			"max_path_length": block.NumberArgument("For a CA, how many intermediate CAs may come below it. " +
				"Defaults to no limit, which you can also write as -1."),
			"set_subject_key_id": flag("Whether to include a subject key identifier, which a CA always has."),
			"set_authority_key_id": flag("Whether to include an authority key identifier in a self-signed certificate. " +
				"A certificate that a CA signs always gets the CA's identifier."),

			"cert_pem":            block.PublicResult("The certificate in PEM, which ends in a line break."),
			"id":                  block.PublicResult("The certificate's serial number, in decimal."),
			"validity_start_time": block.PublicResult("When the certificate became valid, in RFC 3339."),
			"validity_end_time":   block.PublicResult("When the certificate expires, in RFC 3339."),
			"key_algorithm": block.PublicResult("The algorithm of `private_key_from`: `RSA`, `ECDSA` or `ED25519`. " +
				"Null for a certificate that a CA signs."),
			"ca_key_algorithm": block.PublicResult("The algorithm of `ca_private_key_from`. Null for a self-signed certificate."),
			"ready_for_renewal": schema.BoolAttribute{
				Computed: true, MarkdownDescription: "Whether the last refresh found the certificate due for renewal.",
			},
		},
	})
}

func (r *certificateResource) ValidateConfig(
	ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse,
) {
	diags := &resp.Diagnostics
	config := block.Decode[certificateModel](ctx, r, req.Config.Raw, diags)
	if diags.HasError() {
		return
	}
	config.validateNames(diags)
	block.Report(diags, path.Empty(), "accept the arguments", config.checkSigner())
	block.Report(diags, path.Empty(), "accept the arguments", generate.CheckUses(block.ListStrings(config.AllowedUses)))
	if block.IsSet(config.ValidityPeriodHours) {
		block.Report(diags, path.Empty(), "accept the arguments",
			generate.CheckValidity(config.ValidityPeriodHours.ValueInt64(), config.EarlyRenewalHours.ValueInt64()))
	}
}

func (r *certificateResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := block.Decode[certificateModel](ctx, r, req.State.Raw, diags)
	if diags.HasError() {
		return
	}
	state.ReadyForRenewal = types.BoolValue(state.dueReason(state, time.Now()) != "")
	r.refreshKey(ctx, state.document(), resp.Private, diags)
	resp.State.Raw = block.Encode(ctx, r, state, diags)
}

// savedPlanLife is how long a plan in which the signer's ref is unknown is sure to apply.
const savedPlanLife = 24 * time.Hour

// ModifyPlan never asks the store, since the CLI repeats the plan of a change at apply, and refuses
// a certificate that was known and no longer is.
func (r *certificateResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	diags, private := &resp.Diagnostics, loadPrivate(ctx, req.Private)
	plan := block.Decode[certificateModel](ctx, r, req.Plan.Raw, diags)
	prior := block.Decode[certificateModel](ctx, r, req.State.Raw, diags)
	signer := plan.document().signer
	now, latest := ledger.PlanTimeThatWaits(time.Now(), private.RefreshedAt, !req.Plan.Raw.Equal(req.State.Raw))
	if signer.from.IsUnknown() && !prior.document().signer.from.IsNull() {
		// Except after a move, the ref may turn out unchanged. The repeat then sees no change, and goes by the clock.
		latest = time.Now().Add(savedPlanLife)
	}
	keeps := !req.State.Raw.IsNull() && contentIsKnown(req.Config.Raw, signer.argument) && plan.sameContent(prior)
	if reason := plan.dueReason(prior, now); keeps && reason != "" {
		diags.AddWarning("Certificate is due for renewal", reason+" The apply renews it.")
	}
	if keeps && plan.dueReason(prior, latest) == "" && !signer.mayHaveChanged(prior.document().signer, private, r.noun, diags) {
		plan.keep(prior)
		plan.warnOfCAEnd(now, diags)
	} else {
		plan.planNew(block.Decode[certificateModel](ctx, r, req.Config.Raw, diags))
	}
	resp.Plan.Raw = block.Encode(ctx, r, plan, diags)
}

func (r *certificateResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.apply(ctx, req.Plan, &resp.State, resp.Private, &resp.Diagnostics)
}

func (r *certificateResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	r.apply(ctx, req.Plan, &resp.State, resp.Private, &resp.Diagnostics)
}

// apply takes state from the prior certificate, if there is one, to the planned one.
func (r *certificateResource) apply(
	ctx context.Context, planned tfsdk.Plan, state *tfsdk.State, private block.PrivateState, diags *diag.Diagnostics,
) {
	plan := block.Decode[certificateModel](ctx, r, planned.Raw, diags)
	prior := block.Decode[certificateModel](ctx, r, state.Raw, diags)
	produce := func(key generate.Key, sameKey bool) error {
		if sameKey && plan.sameContent(prior) && plan.dueReason(prior, time.Now()) == "" {
			plan.keep(prior)
			return nil
		}
		return plan.issue(key, prior, diags)
	}
	if r.withKey(ctx, plan.document(), prior.document(), private, diags, produce) {
		state.Raw = block.Encode(ctx, r, plan, diags)
	}
}
