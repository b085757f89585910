package tfdata

// A Role is what another provider's block does with a secret.
type Role int

// The roles.
const (
	Generates Role = iota + 1 // a resource that makes the secret
	Reads                     // a data source that reads a store
	Signs                     // a certificate or a request, which is given its key
	Stores                    // a resource that writes a secret to one of our stores
	Borrows                   // a block whose result is needed only during a run
	Hosted                    // any other block, which migrate puts inside secrets_resource or secrets_data_source
	Input                     // a sensitive variable of the root module
)

// A Successor is the block of this provider that takes over from another provider's. audit's advice and migrate's
// edits both follow from it.
type Successor struct {
	Role    Role
	NewType string
	// Store is the one that the old block reads or writes.
	Store string
	// Advice says what else to give the new block, for a person who makes the change.
	Advice string
	// ByHand is set for a block that migrate lists and never changes. It says why, and what to do.
	ByHand string

	// Arguments lists those that carry over, as "name" or "old>new". One that can be dropped is "name=value".
	// One in a nested block is "block.name", and its block is listed too.
	Arguments string
	// Public lists the attributes that are no secret and that the new block has too, in the same form.
	Public string
	// Secret maps each secret attribute to what an ephemeral secrets_value calls it.
	Secret map[string]string
	// Encodings maps a secret attribute to the encoding of secrets_password that gives it.
	Encodings map[string]string
	// Location is set if two of the arguments become the path.
	Location *Location
	Takeover
}

// Migrates reports whether migrate can make the change.
func (s Successor) Migrates() bool { return s.Arguments != "" }

// A Location is the two arguments by which another provider's block names a secret.
type Location struct {
	Folder, Name string
	// FolderIsOptional is set if the provider has a default for the folder.
	FolderIsOptional bool
}

const (
	characterArguments = "length lower upper numeric number>numeric special min_lower min_upper min_numeric min_special " +
		"override_special keepers"
	nameArguments        = "subject dns_names ip_addresses uris "
	certificateArguments = "validity_period_hours early_renewal_hours allowed_uses is_ca_certificate max_path_length set_subject_key_id"
	certificateResults   = "id cert_pem validity_start_time validity_end_time ready_for_renewal validity_period_hours early_renewal_hours"
	kvArguments          = "data_json>data_wo disable_read=false delete_all_versions=false"
)

var (
	kvData     = map[string]string{"data": "data", "data_json": "data"}
	kvLocation = &Location{Folder: "mount", Name: "name"}

	kubernetesLocation = &Location{Folder: "metadata.namespace", Name: "metadata.name", FolderIsOptional: true}
	googleLocation     = &Location{Folder: "project", Name: "secret", FolderIsOptional: true}
	azureLocation      = &Location{Folder: "key_vault_id", Name: "name"}

	kvResource = Successor{Role: Stores, NewType: "secrets_value", Store: "vault", Arguments: "path " + kvArguments, Public: "path id>path"}
	kvReader   = Successor{
		Role: Reads, NewType: "secrets_value", Store: "vault", Secret: kvData,
		Arguments: "path with_lease_start_time=false with_lease_start_time=true",
	}
	kubernetesReader = Successor{
		Role: Reads, NewType: "secrets_value", Store: "kubernetes", Secret: map[string]string{"data": "data"},
		Arguments: "metadata", Location: kubernetesLocation,
	}
)

// Successors holds the successor of each type that has one.
var Successors = map[Type]Successor{
	{Resource, "random_password"}: {
		Role: Generates, NewType: "secrets_password", Advice: "Keep length and the other arguments.",
		Arguments: characterArguments, Public: "keepers length",
		Secret: map[string]string{"result": "value", "bcrypt_hash": "data.bcrypt_hash"},
	},
	{Resource, "random_string"}: {
		Role: Generates, NewType: "secrets_password", Advice: "Keep length and the other arguments.",
		Arguments: characterArguments, Public: "keepers length", Secret: map[string]string{"result": "value", "id": "value"},
	},
	{Resource, "random_bytes"}: {
		Role: Generates, NewType: "secrets_password", Advice: "Set bytes to length, and encoding to the form in use.",
		Arguments: "length>bytes keepers", Public: "keepers", Encodings: map[string]string{"base64": "base64", "hex": "hex"},
	},
	{Resource, "random_id"}: {
		Role: Generates, NewType: "secrets_password", Advice: "Set bytes to byte_length, and encoding to the form in use.",
		Arguments: "byte_length>bytes keepers", Public: "keepers",
		Encodings: map[string]string{"b64_std": "base64", "b64_url": "base64url", "id": "base64url", "hex": "hex"},
	},
	{Resource, "tls_private_key"}: {
		Role: Generates, NewType: "secrets_private_key", Advice: "Keep algorithm and the other arguments.",
		Arguments: "algorithm rsa_bits ecdsa_curve",
		Public:    "algorithm public_key_pem public_key_openssh public_key_fingerprint_md5 public_key_fingerprint_sha256",
		Secret:    map[string]string{"private_key_pem": "value", "private_key_pem_pkcs8": "data.private_key_pem_pkcs8"},
	},
	{Resource, "aws_iam_access_key"}: {
		Role: Generates, NewType: "secrets_credential", Advice: "Set account to the user's name, set overlap, and add an aws_iam block.",
	},

	{Resource, "tls_cert_request"}: {
		Role: Signs, NewType: "secrets_certificate_request", Advice: "Give the key's ref as private_key_from.",
		Arguments: nameArguments + "private_key_pem>private_key_from", Public: nameArguments + "cert_request_pem key_algorithm",
	},
	{Resource, "tls_self_signed_cert"}: {
		Role: Signs, NewType: "secrets_x509_certificate", Advice: "Give the key's ref as private_key_from.",
		Arguments: "private_key_pem>private_key_from set_authority_key_id " + nameArguments + certificateArguments,
		Public:    "key_algorithm " + nameArguments + certificateResults,
	},
	{Resource, "tls_locally_signed_cert"}: {
		Role: Signs, NewType: "secrets_x509_certificate", Advice: "Give the ref of the CA's key as ca_private_key_from.",
		Arguments: "ca_private_key_pem>ca_private_key_from ca_cert_pem cert_request_pem " + certificateArguments,
		Public:    "ca_key_algorithm ca_cert_pem cert_request_pem " + certificateResults,
	},

	{Resource, "vault_generic_secret"}: kvResource,
	{Resource, "vault_kv_secret"}:      kvResource,
	{Resource, "vault_kv_secret_v2"}: {
		Role: Stores, NewType: "secrets_value", Store: "vault", Location: kvLocation,
		Arguments: "mount name custom_metadata custom_metadata.data>custom_metadata " + kvArguments, Takeover: Takeover{History: true},
	},
	{Resource, "kubernetes_secret"}:    kubernetesSecret,
	{Resource, "kubernetes_secret_v1"}: kubernetesSecret,
	{Resource, "aws_secretsmanager_secret_version"}: {
		Role: Stores, NewType: "secrets_value", Store: "aws_secretsmanager", Public: "secret_id>path arn>store_id",
		Arguments: `secret_id>path secret_string>data_wo version_stages=["AWSCURRENT"]`,
		Takeover:  Takeover{Text: true, History: true, Lacks: "secret_binary"},
	},
	{Resource, "aws_ssm_parameter"}: {
		Role: Stores, NewType: "secrets_value", Store: "aws_ssm", Public: "name>path id>path arn>store_id",
		Arguments: `name>path value>data_wo description tier key_id>kms_key_id tags>custom_metadata type="SecureString" data_type="text" ` +
			"overwrite=true overwrite=false",
		Takeover: Takeover{Text: true, History: true, OnDestroy: "purge", Lacks: "allowed_pattern"},
	},
	{Resource, "google_secret_manager_secret_version"}: {
		Role: Stores, NewType: "secrets_value", Store: "gcp_secretmanager", Location: googleLocation,
		Arguments: `project secret secret_data>data_wo enabled=true is_secret_data_base64=false deletion_policy="DELETE"`,
		Takeover:  Takeover{Text: true, History: true, Lacks: "is_secret_data_base64"},
	},
	{Resource, "azurerm_key_vault_secret"}: {
		Role: Stores, NewType: "secrets_value", Store: "azure_keyvault", Location: azureLocation, Public: "versionless_id>store_id",
		Arguments: "key_vault_id name value>data_wo tags>custom_metadata",
		Takeover:  Takeover{Text: true, History: true, Lacks: "content_type expiration_date not_before_date"},
	},

	{Data, "vault_generic_secret"}: kvReader,
	{Data, "vault_kv_secret"}:      kvReader,
	{Data, "kubernetes_secret"}:    kubernetesReader,
	{Data, "kubernetes_secret_v1"}: kubernetesReader,
	{Data, "vault_kv_secret_v2"}: {
		Role: Reads, NewType: "secrets_value", Store: "vault", Secret: kvData, Arguments: "mount name", Location: kvLocation,
	},
	{Data, "aws_ssm_parameter"}: {
		Role: Reads, NewType: "secrets_value", Store: "aws_ssm", Secret: map[string]string{"value": "value"},
		Arguments: "name>path with_decryption=true",
	},
	{Data, "aws_secretsmanager_secret_version"}: {
		Role: Reads, NewType: "secrets_value", Store: "aws_secretsmanager", Secret: map[string]string{"secret_string": "value"},
		Arguments: `secret_id>path version_stage="AWSCURRENT"`,
	},
	{Data, "google_secret_manager_secret_version"}: {
		Role: Reads, NewType: "secrets_value", Store: "gcp_secretmanager", Secret: map[string]string{"secret_data": "value"},
		Arguments: `project secret version="latest" is_secret_data_base64=false fetch_secret_data=true`,
		Location:  googleLocation,
	},
	{Data, "azurerm_key_vault_secret"}: {
		Role: Reads, NewType: "secrets_value", Store: "azure_keyvault", Secret: map[string]string{"value": "value"},
		Arguments: "key_vault_id name", Location: azureLocation,
	},
	{Data, "sops_file"}: {
		Role: Reads, NewType: "secrets_value", Store: "sops", Secret: kvData,
		ByHand: `Its data has flattened keys, such as "db.password", where ours keeps the file's nesting. ` +
			`Replace it by hand with an ephemeral "secrets_value" that has store = "sops".`,
	},
	{Data, "yandex_lockbox_secret_version"}: {
		Role: Reads, NewType: "secrets_value", Store: "lockbox", Secret: kvData,
		ByHand: `Its entries are a list, where ours has them by key. ` +
			`Replace it by hand with an ephemeral "secrets_value" that has store = "lockbox".`,
	},

	{Resource, "vault_token"}:                               {Role: Borrows, NewType: "secrets_token"},
	{Resource, "vault_approle_auth_backend_role_secret_id"}: {Role: Borrows, NewType: "secrets_approle_secret_id"},
	{Resource, "vault_pki_secret_backend_cert"}:             {Role: Borrows, NewType: "secrets_certificate"},
	{Data, "vault_aws_access_credentials"}:                  {Role: Borrows, NewType: "secrets_value"},
	{Data, "vault_transit_decrypt"}:                         {Role: Borrows, NewType: "secrets_decrypt"},
	{Data, "aws_kms_secrets"}:                               {Role: Borrows, NewType: "secrets_decrypt", Advice: `with engine = "aws_kms"`},
}
