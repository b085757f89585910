secret=shop/api-key
version() {
  aws secretsmanager list-secret-version-ids --secret-id "$secret" --output text \
    --query "Versions[?contains(VersionStages, '$1')].VersionId"
}
aws secretsmanager update-secret-version-stage --secret-id "$secret" --version-stage AWSCURRENT \
  --remove-from-version-id "$(version AWSCURRENT)" --move-to-version-id "$(version AWSPREVIOUS)"
