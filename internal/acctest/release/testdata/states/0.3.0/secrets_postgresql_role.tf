variable "port" {}

resource "secrets_postgresql_role" "a" {
  name             = "recorded"
  password_from    = "secret/account#password"
  connection_limit = 5
  member_of        = ["pg_monitor"]
  settings         = { statement_timeout = "5s" }

  server {
    host             = "127.0.0.1"
    port             = var.port
    sslmode          = "disable"
    credentials_from = "secret/admin"
  }
}
