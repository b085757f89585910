resource "secrets_password" "api" {
  store        = "aws_secretsmanager"
  path         = "shop/api-key"
  rotate_after = "30d"
}

ephemeral "secrets_value" "api" {
  ref = secrets_password.api.ref
}

# A consumer, which keeps a copy.
resource "secrets_value" "worker" {
  store           = "aws_ssm"
  path            = "/shop/worker"
  data_wo         = { api_key = ephemeral.secrets_value.api.value }
  data_wo_version = secrets_password.api.wo_version
}
