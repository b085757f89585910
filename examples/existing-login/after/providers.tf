terraform {
  required_providers {
    postgresql = { source = "cyrilgdn/postgresql" }
    secrets    = { source = "terraformprovidersecrets/secrets" }
  }
}

# It logs in with PGUSER and PGPASSWORD.
provider "postgresql" {
  host      = "db.example.com"
  superuser = false
}
