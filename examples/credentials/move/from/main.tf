removed {
  from = secrets_credential.shop
  lifecycle { destroy = false }
}
