resource "secrets_password" "a" {
  path            = "secret/password"
  length          = 24
  keepers         = { generation = "1" }
  rotate_after    = "20000d"
  fields          = { url = "postgres://shop:{{password | urlencode}}@db.example.com/shop" }
  custom_metadata = { team = "shop" }
}

resource "secrets_password" "bytes" {
  path     = "secret/bytes"
  bytes    = 32
  encoding = "hex"
}

resource "secrets_password" "copied" {
  path               = "secret/copied"
  initial_value_from = "secret/account#password"
}
