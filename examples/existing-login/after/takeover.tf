import {
  to = secrets_credential.shop
  id = "aws_secretsmanager:shop/db"
}

removed {
  from = postgresql_role.shop
  lifecycle { destroy = false }
}

removed {
  from = aws_secretsmanager_secret_version.shop
  lifecycle { destroy = false }
}
