package azure

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

const maxValueBytes = 25 << 10

// The quotas of one vault. Key Vault allows 4,000 other requests in the period, and counts those of
// the applications that read from the vault too. A large plan leaves half to them.
const (
	quotaPeriod    = 10 * time.Second
	writesInPeriod = 300
	othersInPeriod = 2000
)

func checkWrite(ref secret.Ref, value secret.Value) error {
	return driver.CheckText(ref, value, maxValueBytes)
}

func checkTags(tags map[string]string) error {
	return driver.LabelRules{
		Service: "Key Vault", Label: "tag", Labels: "tags", Most: 15,
		Fits: func(name, value string) bool {
			return name != "" && utf8.RuneCountInString(name) <= 512 && utf8.RuneCountInString(value) <= 512
		},
		Rule: "A name takes 1 to 512 characters, and a value up to 512. Change the entry.",
	}.Check(tags)
}

// checkVersion keeps a word such as "versions" from turning the URL into that of another operation.
func checkVersion(version string) error {
	if version != "" && (len(version) != 32 || strings.Trim(version, "0123456789abcdefABCDEF") != "") {
		return secret.Errorf(secret.Invalid, "A version in Key Vault is 32 hexadecimal digits. "+
			"Take it from `az keyvault secret list-versions`, or leave it out for the current one.").On("version")
	}
	return nil
}
