# Each run makes another key. The pinned version keeps the refresh from comparing it with the recorded one.
resource "secrets_private_key" "k" {
  path      = "secret/key"
  algorithm = "ED25519"
}

resource "secrets_certificate_request" "r" {
  private_key_from = "secret/key?version=1"
  dns_names        = ["example.com"]
  depends_on       = [secrets_private_key.k]

  subject {
    common_name = "example.com"
  }
}
