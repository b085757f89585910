variable "secret" {
  ephemeral = true
}

resource "secrets_value" "a" {
  path            = "secret/value"
  data_wo         = { token = var.secret, retries = 3 }
  data_wo_version = 1
  custom_metadata = { team = "shop" }
}
