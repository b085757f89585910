variable "port" {}

resource "secrets_postgresql_role" "a" {
  name  = "recorded"
  login = false

  server {
    host             = "127.0.0.1"
    port             = var.port
    sslmode          = "disable"
    credentials_from = "secret/admin"
  }
}

resource "secrets_credential" "a" {
  account        = secrets_postgresql_role.a.name
  path           = "secret/recorded"
  overlap        = "1d"
  keepers        = { generation = "1" }
  revoke_trigger = "first"
  fields         = { url = "postgres://{{username}}:{{password | urlencode}}@db/shop" }

  postgresql {
    host             = "127.0.0.1"
    port             = var.port
    sslmode          = "disable"
    credentials_from = "secret/admin"
  }
}
