# Each run makes another key. The pinned version keeps the refresh from comparing it with the recorded one.
resource "secrets_private_key" "k" {
  path      = "secret/key"
  algorithm = "ED25519"
}

resource "secrets_x509_certificate" "c" {
  private_key_from      = "secret/key?version=1"
  is_ca_certificate     = true
  allowed_uses          = ["cert_signing"]
  validity_period_hours = 876000
  depends_on            = [secrets_private_key.k]

  subject {
    common_name = "Example"
  }
}
