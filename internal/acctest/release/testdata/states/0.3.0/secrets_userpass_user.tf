variable "secret" {
  ephemeral = true
}

resource "secrets_userpass_user" "a" {
  name                = "recorded"
  password_wo         = var.secret
  password_wo_version = 1
  token_policies      = ["shop"]
  token_ttl           = "1h"
}
