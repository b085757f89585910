import {
  to = secrets_credential.shop
  id = "aws_secretsmanager:shop/db"
}

resource "secrets_credential" "shop" {
  account      = "shop"
  store        = "aws_secretsmanager"
  path         = "shop/db"
  rotate_after = "30d"
  overlap      = "1d"

  postgresql {
    host             = "db.example.com"
    ssl_root_cert    = "global-bundle.pem"
    credentials_from = "aws_secretsmanager:shop/rds-master"
  }
}
