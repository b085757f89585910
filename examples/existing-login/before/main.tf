resource "random_password" "shop" {
  length = 32
}

resource "postgresql_role" "shop" {
  name     = "shop"
  login    = true
  password = random_password.shop.result
}

resource "aws_secretsmanager_secret" "shop" {
  name = "shop/db"
}

resource "aws_secretsmanager_secret_version" "shop" {
  secret_id     = aws_secretsmanager_secret.shop.id
  secret_string = jsonencode({ username = "shop", password = random_password.shop.result, dbname = "shop" })
}
