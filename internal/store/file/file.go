// Package file reads secrets from encrypted files: those of SOPS and of
// ansible-vault. It never writes one, and no error quotes a file's content.
package file

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// A decrypter turns a file's tidied text into its secret.
type decrypter func(ctx context.Context, path string, text []byte) (secret.Value, error)

// Store is the files of one format. It decrypts each once, however many blocks read it: SOPS may
// call a key service or ask for a hardware key's touch each time.
type Store struct {
	// timeout is for one file.
	timeout       time.Duration
	parse, asText decrypter
	parsed, texts driver.Cache[encrypted, secret.Value]
}

// encrypted is a file with one content.
type encrypted struct {
	path string
	sum  [sha256.Size]byte
}

// Read implements secret.Reader.
func (s *Store) Read(ctx context.Context, ref secret.Ref) (secret.Secret, error) {
	return s.read(ctx, ref.Path, s.parse, &s.parsed)
}

// ReadText implements secret.TextReader.
func (s *Store) ReadText(ctx context.Context, ref secret.Ref) (secret.Secret, error) {
	return s.read(ctx, ref.Path, s.asText, &s.texts)
}

func (s *Store) read(ctx context.Context, path string, by decrypter, kept *driver.Cache[encrypted, secret.Value]) (secret.Secret, error) {
	if ctx.Err() != nil {
		return secret.Secret{}, secret.AsError(ctx.Err())
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()

	// The file is read every time, since a resource of this run may write it.
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return secret.Secret{}, secret.Errorf(secret.Missing, "The file %s does not exist.%s", path, relativeHint(path))
	} else if err != nil {
		return secret.Secret{}, secret.Errorf(unreadableKind(err), "The file %s cannot be read: %v.", path, err)
	}

	text := tidyText(data)
	file := encrypted{path, sha256.Sum256(text)}
	value, err := kept.Get(ctx, file, func(ctx context.Context) (secret.Value, time.Time, error) {
		value, err := by(ctx, path, text)
		if err != nil || value.Incomplete() != nil {
			// It is not kept, since a resource of this run may write the password that it lacks.
			return value, time.Time{}, err
		}
		return value, driver.Forever, nil
	})
	if err != nil && ctx.Err() != nil {
		return secret.Secret{}, tooSlow(ctx, path)
	} else if err != nil {
		return secret.Secret{}, err
	}
	// The version is made from the sum of the encrypted text. That tells nothing of the values, since
	// both formats encrypt with a random salt or nonce, and it is the same in every checkout.
	return secret.Secret{Meta: secret.Meta{Status: secret.StatusLive, Version: hex.EncodeToString(file.sum[:6])}, Value: value}, nil
}

func tooSlow(ctx context.Context, path string) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return secret.AsError(ctx.Err())
	}
	return secret.Errorf(secret.Failed, "%s was not decrypted in time. A program may be waiting for a passphrase or for a key service. "+
		"Unlock the key first, or raise the provider's timeout.", path)
}

func relativeHint(path string) string {
	dir, err := os.Getwd()
	if err != nil || filepath.IsAbs(driver.ExpandHome(path)) {
		return ""
	}
	return " A relative path starts at " + dir + "; in a module, start it with ${path.module}."
}

var (
	errNotRegular = errors.New("it is a folder or a device, and not a file")
	errTooLarge   = errors.New("it is larger than the limit of 32 MiB")
)

func unreadableKind(err error) secret.Kind {
	switch {
	case errors.Is(err, errTooLarge):
		return secret.TooLarge
	case errors.Is(err, fs.ErrPermission):
		return secret.Denied
	}
	return secret.Invalid
}

// readFile returns errors that do not repeat the path.
func readFile(path string) (data []byte, err error) {
	defer func() {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
	}()
	path = driver.ExpandHome(path)
	// Opening a named pipe would wait for ever.
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if data, err = io.ReadAll(io.LimitReader(f, secret.MaxReplyBytes+1)); len(data) > secret.MaxReplyBytes {
		return nil, errTooLarge
	}
	return data, err
}

// tidyText undoes what editors and checkouts on Windows do to a text file. It is
// for encrypted text only: what was encrypted comes back byte for byte.
func tidyText(data []byte) []byte {
	text, lineEnd := driver.WithoutMark(data), "\r\n"
	if !bytes.Contains(text, []byte("\n")) {
		lineEnd = "\r"
	}
	return bytes.ReplaceAll(text, []byte(lineEnd), []byte("\n"))
}

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path)))
}
