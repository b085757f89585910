resource "secrets_postgresql_role" "shop" {
  name      = "shop"
  login     = true
  if_exists = "adopt"

  server {
    host             = "db.example.com"
    ssl_root_cert    = "global-bundle.pem"
    credentials_from = "aws_secretsmanager:shop/rds-master"
  }
}

resource "aws_secretsmanager_secret" "shop" {
  name = "shop/db"
}

resource "secrets_credential" "shop" {
  account      = secrets_postgresql_role.shop.name
  store        = "aws_secretsmanager"
  path         = aws_secretsmanager_secret.shop.name
  rotate_after = "30d"
  overlap      = "1d"
  keepers      = { rotation = 1 }

  postgresql {
    host             = "db.example.com"
    ssl_root_cert    = "global-bundle.pem"
    credentials_from = "aws_secretsmanager:shop/rds-master"
  }
}
