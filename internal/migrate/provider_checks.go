package migrate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

const providerSource = "terraformprovidersecrets/secrets"

// A storeProvider is another provider that reaches one of our stores.
type storeProvider struct {
	name string
	// block is the one in our provider's configuration that takes the store provider's settings.
	block string
	// shared lists the settings that carry over, as "name" or "old>new". The irrelevant ones do not bear on
	// where it connects, or as whom.
	shared, irrelevant string
	// blocks lists the nested blocks that ours has too. One that is also irrelevant is left out if it cannot be copied.
	blocks string
}

var storeProviders = []storeProvider{{
	name: "vault", block: "vault",
	shared: "address token namespace ca_cert_file skip_tls_verify tls_server_name",
	irrelevant: "version skip_child_token token_name max_lease_ttl_seconds max_retries max_retries_ccc skip_get_vault_version " +
		"vault_version_override add_address_to_env set_namespace_from_token",
}, {
	name: "aws", block: "aws",
	shared: "region profile access_key secret_key token shared_config_files shared_credentials_files " +
		"allowed_account_ids forbidden_account_ids",
	irrelevant: "version default_tags ignore_tags max_retries retry_mode s3_use_path_style skip_credentials_validation " +
		"skip_metadata_api_check skip_region_validation skip_requesting_account_id",
	blocks: "assume_role assume_role_with_web_identity default_tags",
}, {
	name: "google", block: "gcp",
	shared:     "project credentials access_token impersonate_service_account",
	irrelevant: "version region zone default_labels add_terraform_attribution_label request_timeout batching",
}, {
	name: "azurerm", block: "azure",
	shared: "tenant_id client_id client_secret oidc_token environment",
	irrelevant: "version features subscription_id partner_id storage_use_azuread resource_provider_registrations " +
		"resource_providers_to_register skip_provider_registration",
}, {
	name: "kubernetes", block: "kubernetes",
	shared: "config_path config_context>context host token cluster_ca_certificate>ca_cert_pem client_certificate>client_cert_pem " +
		"client_key>client_key_pem",
	irrelevant: "version ignore_annotations ignore_labels experiments",
}}

// blockOf names the block of our provider's configuration that a store has.
func blockOf(storeName string) string {
	name, _, _ := strings.Cut(storeName, "_")
	return name
}

// providerObstacles holds why our provider could not be set up for a conversion.
type providerObstacles struct {
	uncopied map[string]*remark  // by the store provider's block: its settings cannot be copied
	other    map[blockID]*remark // by module and block: it configures the store provider otherwise than the root does
	noPath   map[blockID]*remark // by module: a call on the way to it cannot be given a path
}

func (c *config) checkProviders(check Checker) providerObstacles {
	s := providerObstacles{uncopied: map[string]*remark{}, other: map[blockID]*remark{}, noPath: map[blockID]*remark{}}
	for _, p := range storeProviders {
		switch ours := c.root.byAddress["provider.secrets"]; {
		case c.root.readOnly.declared["provider.secrets"] != nil:
		case ours == nil:
			s.uncopied[p.block] = p.uncopyable(c.root, check)
		case !ours.hasBlock(p.block) && p.hasSettings(c.root, check):
			// To add the block could send the secrets that ours manages already to another server.
			s.uncopied[p.block] = remarkAt(ours.place(), `provider %q has settings of its own, and provider "secrets" has no %s block. `+
				"Add one that connects in the same way, or an empty one if the environment does that, and run migrate again.",
				p.name, p.block)
		}
	}
	for _, child := range c.modules[1:] {
		child.passDown(s.noPath, "", child.readOnly.caller)
		for _, p := range storeProviders {
			child.passDown(s.other, p.block, p.otherConfiguration(child))
		}
	}
	return s
}

// passDown records a reason, if there is one, for the module and for those below it that have none yet.
func (m *module) passDown(reasons map[blockID]*remark, name string, why *remark) {
	m.spread(func(below *module) bool {
		isNews := why != nil && reasons[blockID{below, name}] == nil
		if isNews {
			reasons[blockID{below, name}] = why
		}
		return isNews
	})
}

// obstacle takes the store that --store names.
func (s providerObstacles) obstacle(c *conversion, store string) *remark {
	why := c.module.cannotRequireProvider()
	switch c.Role {
	case tfdata.Generates:
		return cmp.Or(why, s.noPath[blockID{module: c.module}], s.uncopied[blockOf(store)])
	case tfdata.Hosted:
		return cmp.Or(why, s.uncopied[blockOf(store)])
	case tfdata.Reads, tfdata.Stores:
		return cmp.Or(why, s.other[blockID{c.module, blockOf(c.Store)}], s.uncopied[blockOf(c.Store)])
	}
	return why
}

// hasSettings reports whether the root's configuration of the store provider says where or as whom it connects.
func (p storeProvider) hasSettings(root *module, check Checker) bool {
	b := root.byAddress["provider."+p.name]
	isRelevant := func(s *site) bool { return renamed(p.irrelevant, s.path[0]) == "" }
	return p.uncopyable(root, check) != nil || b != nil && slices.ContainsFunc(b.sites, isRelevant)
}

// uncopyable finds a setting of the root's provider that decides where or as whom it connects, and that ours does not share.
func (p storeProvider) uncopyable(root *module, check Checker) *remark {
	b := root.byAddress["provider."+p.name]
	if why := root.readOnly.declared["provider."+p.name]; why != nil || b == nil {
		return why
	}
	const message = `migrate cannot copy %s from provider %q. Add a provider "secrets" whose %s block connects in the same way, ` +
		"with its entry in required_providers. Then run init, and run migrate again."
	for _, s := range b.sites {
		isCopied := renamed(p.shared, s.path[0]) != "" && root.readsOnlyVariables(s, map[string]bool{})
		if len(s.path) == 1 && !isCopied && renamed(p.irrelevant, s.path[0]) == "" {
			return remarkAt(s.place(), message, s.path[0], p.name, p.block)
		}
	}
	for _, nested := range b.Body.Blocks { // A login block may be empty, and take its settings from the environment.
		if name := tfdata.NestedName(nested); renamed(p.irrelevant, name) == "" && !p.copies(b, nested, check) {
			return remarkAt(placeOf(nested.TypeRange), message, name, p.name, p.block)
		}
	}
	settings := map[string]cty.Value{}
	for name, value := range root.constants(b.Body) {
		if ours := renamed(p.shared+" "+p.blocks, name); ours != "" && renamed(p.irrelevant, name) == "" {
			settings[ours] = value
		}
	}
	if err := p.check(settings, check); err != nil {
		return remarkAt(b.place(), message, "the settings", p.name, p.block).after("Our provider refuses a setting: %s.",
			strings.TrimSuffix(err.Error(), "."))
	}
	return nil
}

func (p storeProvider) check(settings map[string]cty.Value, check Checker) error {
	return check("provider", "secrets", cty.ObjectVal(map[string]cty.Value{p.block: cty.ObjectVal(settings)}))
}

// copies reports whether a block nested in the provider's can stand in ours as it is.
func (p storeProvider) copies(b *block, nested *hclsyntax.Block, check Checker) bool {
	isObstacle := func(s *site) bool {
		return s.path[0] == nested.Type && !b.module.readsOnlyVariables(s, map[string]bool{})
	}
	return renamed(p.blocks, nested.Type) != "" && !slices.ContainsFunc(b.sites, isObstacle) &&
		p.check(map[string]cty.Value{nested.Type: b.module.constants(b.Body)[nested.Type]}, check) == nil
}

// readsOnlyVariables is true of a setting that cannot come to depend on our own provider.
func (m *module) readsOnlyVariables(s *site, seen map[string]bool) bool {
	return !slices.ContainsFunc(s.references, func(r *reference) bool {
		kind, name, _ := strings.Cut(r.target, ".")
		if kind != "local" || seen[name] {
			return !slices.Contains([]string{"var", "path", "terraform", "local"}, kind)
		}
		seen[name] = true
		i := slices.IndexFunc(m.blocks, func(b *block) bool { return b.Type == "locals" && b.argument(name) != nil })
		return i < 0 || !m.readsOnlyVariables(m.blocks[i].site(name), seen)
	})
}

// otherConfiguration finds what gives a child module its own configuration of the store provider, which may reach another server.
func (p storeProvider) otherConfiguration(child *module) *remark {
	const message = "The module has its own configuration of the %s provider, which may reach another server or account. " +
		"Move it by hand, with an alias of the secrets provider."
	if own := child.byAddress["provider."+p.name]; own != nil {
		return remarkAt(own.place(), message, p.name)
	}
	for _, call := range child.callers {
		for _, item := range providersGiven(call) {
			if itemName(item) == p.name && call.file.source(item.ValueExpr.Range()) != p.name {
				return remarkAt(placeOf(item.KeyExpr.Range()), message, p.name)
			}
		}
	}
	return cmp.Or(child.readOnly.declared["provider."+p.name], child.readOnly.caller)
}

func providersGiven(call *block) []hclsyntax.ObjectConsItem {
	if argument := call.argument("providers"); argument != nil {
		if object, ok := argument.Expr.(*hclsyntax.ObjectConsExpr); ok {
			return object.Items
		}
	}
	return nil
}

// requirements finds the module's required_providers block, and a terraform block for it to be in.
func (m *module) requirements() (terraform *block, required *hclsyntax.Block) {
	for _, b := range m.blocks {
		if b.Type != "terraform" {
			continue
		}
		if required := nestedBlock(b.Block, requiredProviders); required != nil {
			return b, required
		}
		terraform = cmp.Or(terraform, b)
	}
	return terraform, nil
}

func (m *module) checkRequirements() *remark {
	switch terraform, required := m.requirements(); {
	case required == nil && !m.readOnly.requiresProvider:
		return m.readOnly.declared[requiredProviders]
	case required != nil && required.Body.Attributes["secrets"] != nil:
		if entry := required.Body.Attributes["secrets"]; !strings.Contains(terraform.file.source(entry.SrcRange), `/secrets"`) {
			return remarkAt(placeOf(entry.NameRange),
				"The name secrets stands for another provider here. Give that another name, and run migrate again.")
		}
	}
	return nil
}
