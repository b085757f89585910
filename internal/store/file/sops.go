package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// NewSOPS reads files through the sops program on PATH, which finds its keys as it always does.
// As a library it would bring in about a hundred more modules.
func NewSOPS(timeout time.Duration) *Store {
	return &Store{timeout: timeout, parse: decryptSOPS, asText: decryptSOPSText}
}

func decryptSOPSText(ctx context.Context, path string, text []byte) (secret.Value, error) {
	format, err := sopsFormat(path, text)
	if err != nil {
		return secret.Value{}, err
	}
	plain, err := runSOPS(ctx, text, format, format)
	if err != nil {
		return secret.Value{}, sopsError(path, err)
	}
	if format == "yaml" {
		plain = withoutSOPSQuirks(plain)
	}
	return secret.NewValue(secret.TextOrBytes(plain)), nil
}

// decryptSOPS asks sops for JSON, which is the same for every format, and has none of the ways in
// which a YAML printer can alter white space. It asks for YAML only where JSON would lose something.
func decryptSOPS(ctx context.Context, path string, text []byte) (secret.Value, error) {
	format, err := sopsFormat(path, text)
	if err != nil {
		return secret.Value{}, err
	}
	switch format {
	case "binary":
		return decryptSOPSText(ctx, path, text)
	case "yaml":
		// As JSON, sops prints the first document and drops the others.
		if filled := filledDocuments(text); len(filled) > 1 {
			return secret.Value{}, secret.Errorf(secret.Unsupported, severalDocumentsError, path)
		} else if len(filled) == 1 && filled[0] > 0 {
			return decryptThroughYAML(ctx, path, text, format)
		}
	}
	plain, err := runSOPS(ctx, text, format, "json")
	// JSON has no infinity, and has this escape in place of each byte that is not UTF-8.
	if exitCode(err) == sopsCannotPrint || format != "json" && hasEscape(plain, `\ufffd`) {
		return decryptThroughYAML(ctx, path, text, format)
	} else if err != nil {
		return secret.Value{}, sopsError(path, err)
	}
	value, err := secret.DecodeJSON(plain)
	if secret.Is(err, secret.BadReply) {
		return value, secret.Errorf(secret.Failed, notPrintedError, "JSON", path)
	}
	if format == "yaml" {
		applyMergeKeys(value.Reveal())
	}
	return value, err
}

const (
	severalDocumentsError = "%s holds several YAML documents, and the provider parses only a file that has one. " +
		"Set as_text = true on secrets_value to get the text of them all, or keep each in a file of its own."
	notPrintedError = "sops did not print %s for %s. If sops on PATH is a wrapper, it must print nothing else."
)

func hasEscape(jsonText []byte, escape string) bool {
	return bytes.Contains(bytes.ReplaceAll(jsonText, []byte(`\\`), []byte("_")), []byte(escape))
}

func runSOPS(ctx context.Context, text []byte, input, output string) ([]byte, error) {
	// The text goes in on standard input: it has been tidied, and the path, which might start
	// with a dash, stays off the command line. Decrypting needs nothing from .sops.yaml, but
	// before 3.9 sops fails unless a rule there matches the name that it is given.
	args := []string{"--config", os.DevNull, "--decrypt", "--input-type", input, "--output-type", output, "/dev/stdin"}
	if runtime.GOOS == "windows" {
		args = []string{"decrypt", "--input-type", input, "--output-type", output} // since sops 3.10
	}
	plain, err := runProgram(ctx, text, "sops", args...)
	if input == "dotenv" && exitCode(err) == sopsBadValue {
		// If the file had a byte-order mark when it was encrypted, sops took that for part of the
		// first name, and authenticates the first value with it. tidyText has dropped it.
		const mark = "\ufeff"
		plain, err = runProgram(ctx, append([]byte(mark), text...), "sops", args...)
		plain = bytes.Replace(plain, []byte(mark), nil, 1)
	}
	return plain, err
}

// sopsFormat goes by how the file spells its metadata. sops itself goes by the
// extension, which names such as .env.production or secrets.yaml.enc defeat.
func sopsFormat(path string, text []byte) (string, error) {
	var top map[string]json.RawMessage
	if json.Unmarshal(text, &top) == nil && top["sops"] != nil {
		// Any other file is kept as JSON with the one key "data".
		if len(top) == 2 && top["data"] != nil && top["data"][0] == '"' && !hasExtension(path, ".json") {
			return "binary", nil
		}
		return "json", nil
	}
	lines := append([]byte("\n"), text...)
	count := func(start string) int { return bytes.Count(lines, []byte("\n"+start)) }
	switch {
	case count("sops:")+count(`"sops":`) > 0:
		return "yaml", nil
	case count("sops_mac=") > 0:
		return "dotenv", nil
	case count("[sops]") > 0:
		return "ini", nil
	case bytes.Contains(text, []byte("ENC[AES256_GCM,")):
		return "", secret.Errorf(secret.Invalid, "%s has values that SOPS encrypted, but its sops metadata is missing or "+
			"damaged. Restore the file from version control.", path)
	case bytes.Contains(text, []byte(vaultMagic)):
		return "", secret.Errorf(secret.Invalid, "%s was encrypted by ansible-vault. Use the ansible_vault store.", path)
	}
	return "", secret.Errorf(secret.Invalid, "%s is not encrypted by SOPS: it has no sops metadata. "+
		"Encrypt it with `sops --encrypt --in-place`, or check the path.", path)
}

// The exit codes of sops.
const (
	sopsCannotPrint = 4
	sopsBadMAC      = 24
	sopsBadValue    = 25
	sopsMACChanged  = 51
	sopsNoMAC       = 52
	sopsNoKey       = 128
)

// exitCode is 0 unless err is from a program that ran and failed.
func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

func sopsError(path string, err error) error {
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return secret.Errorf(secret.Unconfigured, "The sops program, which decrypts %s, is not on PATH. "+
			"Install it from https://getsops.io on the machine that runs the plan and the apply.", path)
	case errors.Is(err, errTooLarge):
		return secret.Errorf(secret.TooLarge, "%s is larger than the limit of 32 MiB once decrypted. Split it.", path)
	case !exited:
		return secret.Errorf(secret.Unconfigured, "The sops program cannot be started: %v.", err)
	}
	switch exit.ExitCode() {
	case sopsNoKey:
		return secret.Errorf(secret.Denied,
			"sops has no key that decrypts %s. Give it one as usual, such as with SOPS_AGE_KEY_FILE or cloud credentials. "+
				"Run `sops --decrypt` on the file to see which keys it tried.", path)
	case sopsBadMAC, sopsBadValue, sopsMACChanged, sopsNoMAC:
		return secret.Errorf(secret.Invalid, "%s was changed after it was encrypted, so sops rejects it. "+
			"Restore it from version control, and edit it only through sops.", path)
	}
	return secret.Errorf(secret.Failed, "sops failed on %s (%v), as it does when an edit or a merge has left a file malformed. "+
		"Its message is left out, because it may quote the file. Run `sops --decrypt` on the file to see it.", path, exit)
}
