terraform {
  required_providers {
    aws        = { source = "hashicorp/aws" } # a hosted provider must be listed too
    postgresql = { source = "cyrilgdn/postgresql" }
    secrets    = { source = "terraformprovidersecrets/secrets" }
  }
}

# It logs in with PGUSER and PGPASSWORD.
provider "postgresql" {
  host      = "db.example.com"
  superuser = false
}

variable "role_arn" {
  description = "The role of the task and the function. It must be allowed to read the secret."
  type        = string
}
