provider "secrets" {
  sealing_key = "aws_secretsmanager:shop/sealing-key"
  hosted      = { aws = { region = "eu-west-1" } }
}

resource "secrets_password" "reports" {
  store   = "aws_secretsmanager"
  path    = "shop/reports"
  keepers = { rotation = 1 }
}

ephemeral "secrets_value" "reports" {
  ref = secrets_password.reports.ref
}

# 1. A reference. The label makes each rotation a new revision.
resource "aws_ecs_task_definition" "reports" {
  family             = "reports"
  execution_role_arn = var.role_arn
  container_definitions = jsonencode([{
    name         = "reports"
    image        = "reports:1"
    memory       = 128
    secrets      = [{ name = "PGPASSWORD", valueFrom = secrets_password.reports.store_id }]
    dockerLabels = { version = tostring(secrets_password.reports.wo_version) }
  }])
}

# 2. A twin.
resource "postgresql_role" "reports" {
  name                = "reports"
  login               = true
  password_wo         = ephemeral.secrets_value.reports.value
  password_wo_version = secrets_password.reports.wo_version
}

# 3. Hosting.
resource "secrets_resource" "mailer" {
  type = "aws_lambda_function"
  arguments = {
    function_name = "mailer"
    role          = var.role_arn
    package_type  = "Image"
    image_uri     = "123456789012.dkr.ecr.eu-west-1.amazonaws.com/mailer:1"
    image_config  = { command = ["mailer.handler"] }
  }
  arguments_wo = {
    environment = { variables = { PGPASSWORD = ephemeral.secrets_value.reports.value } }
  }
}
