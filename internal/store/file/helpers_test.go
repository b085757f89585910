package file

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const (
	// vaultKey is the password of the files in testdata.
	vaultKey = "correct horse"
	// content is in the encrypted files, and may be in no error.
	content = "k7Qv2Lx9Zp4Rm8Tw"
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.TempDir(), path)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func writeScript(t *testing.T, name, text string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("it needs a shell")
	}
	path := write(t, name, text)
	if err := os.Chmod(path, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// savedAs gives a text as editors and checkouts leave it.
func savedAs(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	return map[string]string{
		"as written": text, "CRLF": crlf, "CR": strings.ReplaceAll(text, "\n", "\r"), "byte-order mark": "\ufeff" + text, "UTF-16": wide,
		"no last newline": strings.TrimSuffix(text, "\n"), "blank lines after": text + "\n\n",
	}
}

// wantRead takes the secret as JSON.
func wantRead(t *testing.T, store secret.Reader, path, want string) {
	t.Helper()
	s, err := store.Read(t.Context(), secret.Ref{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	if got := string(s.Value.JSON()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func wantError(t *testing.T, store secret.Reader, path string, kind secret.Kind, text string) {
	t.Helper()
	_, err := store.Read(t.Context(), secret.Ref{Path: path})
	if !secret.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %#v, want kind %d and %q", err, kind, text)
	}
	if strings.Contains(err.Error(), content[:8]) || strings.Contains(err.Error(), vaultKey) {
		t.Errorf("the error quotes a secret: %v", err)
	}
}

func ansibleWith(password string) *Store {
	return NewAnsibleVault(AnsibleConfig{Password: secret.NewValue(password), Timeout: time.Minute})
}

// seal encrypts as ansible-vault does, for the cases that are about what is inside.
func seal(password, text string) string {
	salt := []byte("any salt serves a test")
	keys, _ := pbkdf2.Key(sha256.New, password, salt, 10_000, 80)
	pad := aes.BlockSize - len(text)%aes.BlockSize
	data := append([]byte(text), bytes.Repeat([]byte{byte(pad)}, pad)...)
	block, _ := aes.NewCipher(keys[:32])
	cipher.NewCTR(block, keys[64:]).XORKeyStream(data, data)
	mac := hmac.New(sha256.New, keys[32:64])
	mac.Write(data)
	inner := hex.EncodeToString(salt) + "\n" + hex.EncodeToString(mac.Sum(nil)) + "\n" + hex.EncodeToString(data)
	return "$ANSIBLE_VAULT;1.1;AES256\n" + hex.EncodeToString([]byte(inner)) + "\n"
}

func wantText(t *testing.T, store secret.TextReader, path, want string) {
	t.Helper()
	s, err := store.ReadText(t.Context(), secret.Ref{Path: path})
	if got := s.Value.Reveal(); err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
