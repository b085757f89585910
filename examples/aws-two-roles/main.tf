variable "role_arn" {
  type      = string
  ephemeral = true # or the saved plan would keep the plan's role for the apply
}

provider "secrets" {
  aws {
    assume_role_arn = var.role_arn
  }
}

resource "secrets_password" "cache" {
  store = "aws_secretsmanager"
  path  = "shop/cache"
}

ephemeral "secrets_value" "cache" {
  ref     = secrets_password.cache.ref
  enabled = timestamp() != "" # unknown until the apply
}

resource "secrets_value" "app" {
  store           = "aws_secretsmanager"
  path            = "shop/app"
  data_wo         = { cache_password = ephemeral.secrets_value.cache.value }
  data_wo_version = secrets_password.cache.wo_version
}
