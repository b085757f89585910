resource "secrets_private_key" "k" {
  path      = "secret/key"
  algorithm = "ECDSA"
  fields    = { ssh = "{{private_key | openssh}}" }
}
