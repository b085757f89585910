package postgres

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// relay stands in front of a server, and edits each message from it. For nil it hangs up.
func relay(t *testing.T, pg *acctest.Postgres, edit func(message []byte) []byte) Settings {
	t.Helper()
	return listen(t, func(client net.Conn) {
		upstream, err := net.Dial("tcp", settingsFor(pg).Address.String())
		if err != nil {
			return
		}
		defer upstream.Close()
		go func() {
			_, _ = io.Copy(upstream, client)
			upstream.Close()
		}()
		for {
			message := make([]byte, 5) // its type, and its length without the type
			if _, err := io.ReadFull(upstream, message); err != nil {
				return
			}
			message = append(message, make([]byte, binary.BigEndian.Uint32(message[1:])-4)...)
			if _, err := io.ReadFull(upstream, message[5:]); err != nil {
				return
			}
			if message = edit(message); message == nil {
				return
			}
			_, _ = client.Write(message)
		}
	})
}

// replaceWithError edits each message that has the text.
func replaceWithError(text string, refusal pgproto3.ErrorResponse) func([]byte) []byte {
	return func(message []byte) []byte {
		if bytes.Contains(message, []byte(text)) {
			message, _ = refusal.Encode(nil)
		}
		return message
	}
}

func TestAccAWrongPasswordIsKnownThroughPgBouncer(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	admin := asAdmin(t, pg)
	role := create(t, admin, Spec{}, secret.NewValue("right"))
	through := func(said, password string) *Server {
		refusal := pgproto3.ErrorResponse{Severity: "FATAL", Code: protocolViolation, Message: said}
		return open(t, relay(t, pg, replaceWithError(invalidPassword, refusal)), admin.config.User, password)
	}
	for password, want := range map[string]bool{"right": false, "wrong": true} {
		d := driverOf(through("SASL authentication failed", "admin"), role.Name)
		differs, err := d.PasswordDiffers(t.Context(), secret.NewValue(password))
		if must(t, err); differs != want {
			t.Errorf("for the %s password, differs is %t", password, differs)
		}
	}
	_, err := driverOf(through("no such user", "admin"), role.Name).PasswordDiffers(t.Context(), secret.NewValue("wrong"))
	wantError(t, err, secret.Unsupported, "cannot be checked", "no such user")
	_, err = driverOf(through("SASL authentication failed", "wrong"), role.Name).Read(t.Context())
	wantError(t, err, secret.BadLogin, "Check the login")
}

func TestAccNeonsRefusalOfAVerifierIsNamed(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	neon := relay(t, pg, replaceWithError("COMMIT", pgproto3.ErrorResponse{
		Severity: "ERROR", Code: internalError,
		Message: `Received HTTP code 400 from control plane: {"error":"Neon only supports being given plaintext passwords"}`,
	}))
	_, err := tryCreate(t.Context(), open(t, neon, pg.User, pg.Password), Spec{Name: acctest.Unique("role")}, secret.NewValue("a"))
	wantError(t, err, secret.Unsupported, "as Neon does", "Leave out password_from")
}

func TestAccAMembershipTakenForADropIsGivenBackOrReported(t *testing.T) {
	t.Parallel()
	pg := acctest.SharedPostgres(t)
	// Each case loses the connection in the middle of the drop, and then this many more.
	for name, lost := range map[string]int32{"given back": 8, "reported": 1000} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			admin := asAdmin(t, pg)
			role, heir := create(t, admin, Spec{}), create(t, admin, Spec{})
			pg.SQL(t, "CREATE TABLE %[1]s (); ALTER TABLE %[1]s OWNER TO %[1]s; GRANT CREATE ON SCHEMA public TO %s", role.Name, heir.Name)
			// Only a database that the administrator cannot otherwise connect to makes it commit a membership.
			own := newDatabase(t, pg, role.Name)
			pg.SQL(t, "REVOKE CONNECT ON DATABASE %s FROM PUBLIC", own)
			runIn(t, pg, own, "SET ROLE %s; CREATE SCHEMA s", role.Name)
			const memberships = "SELECT m::text FROM pg_auth_members m WHERE member = '%s'::regrole ORDER BY 1"
			before := pg.SQL(t, memberships, admin.config.User)
			var cuts atomic.Int32
			server := open(t, relay(t, pg, func(message []byte) []byte {
				if n := cuts.Load(); n == 0 && bytes.Contains(message, []byte("REASSIGN")) || n > 0 && n < lost {
					cuts.Add(1)
					return nil
				}
				return message
			}), admin.config.User, "admin")
			if name == "reported" {
				server.timeout = 5 * time.Second
			}
			err := dropRole(t.Context(), server, role.Name, role.OID, heir.Name)
			if name == "reported" {
				wantError(t, err, secret.Failed, "no connection", "could not undo", "REVOKE "+identifier(heir.Name))
				_, statements, _ := strings.Cut(err.Error(), "is gone:")
				pg.SQL(t, "SET ROLE %s; %s", admin.config.User, statements)
			} else {
				wantError(t, err, secret.Unreachable, "no connection")
			}
			wantSQL(t, pg, before, memberships, admin.config.User)
		})
	}
}
