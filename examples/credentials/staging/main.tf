resource "secrets_credential" "shop" {
  account   = "shop"
  store     = "aws_secretsmanager"
  path      = "staging/db"
  overlap   = "1h"
  if_exists = "overwrite"

  postgresql {
    host             = "staging-db.example.com"
    ssl_root_cert    = "global-bundle.pem"
    credentials_from = "aws_secretsmanager:staging/rds-master"
  }
}
