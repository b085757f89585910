# The secret already holds the administrator's username and password.
resource "secrets_password" "master" {
  store        = "aws_secretsmanager"
  path         = "shop/rds-master"
  key          = "password"
  rotate_after = "90d"
  keepers      = { rotation = 1 }
  if_exists    = "adopt"
  on_destroy   = "keep"
}

resource "secrets_postgresql_role" "master" {
  name          = "master"
  password_from = secrets_password.master.ref
  if_exists     = "adopt"
  on_destroy    = "keep"

  server {
    host             = "db.example.com"
    ssl_root_cert    = "global-bundle.pem"
    credentials_from = "aws_secretsmanager:shop/rds-master"
  }
}
