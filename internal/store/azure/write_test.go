package azure

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest/fakeazure"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

var slow = fakeazure.Options{Busy: 8 * time.Second, Lag: 2 * time.Second}

func loseReply(reply http.ResponseWriter, serve answer) {
	serve(httptest.NewRecorder())
	reply.WriteHeader(fakeazure.StatusLost)
}

func TestOurVersionsNeverShareASecond(t *testing.T) {
	inBubble(t, fakeazure.Options{}, func(w world) {
		if first, second := w.mustWrite("db", "one"), w.mustWrite("db", "two"); !second.WrittenAt.After(first.WrittenAt) {
			t.Errorf("both were written at %s", first.WrittenAt)
		}
	})
}

func TestNewVersionKeepsTheTagsTheContentTypeAndTheLifetime(t *testing.T) {
	inBubble(t, fakeazure.Options{}, func(w world) {
		w.Put("db", "old")
		w.Edit("db", func(s *azsecrets.Secret) {
			s.ContentType, s.Tags, s.Attributes.Expires = new("text/plain"), tagsOf(map[string]string{"a": "1"}), new(time.Now().Add(time.Hour))
		})
		time.Sleep(2 * time.Hour)
		w.mustWrite("db", "new")
		w.Edit("db", func(s *azsecrets.Secret) {
			if valueOf(s.ContentType) != "text/plain" || valueOf(s.Tags["a"]) != "1" || time.Until(valueOf(s.Attributes.Expires)) != time.Hour {
				t.Errorf("the new version is %+v, %+v", s, s.Attributes)
			}
		})
	})
}

func TestWriteOfSomeoneElseAtTheSameMoment(t *testing.T) {
	// Each step is theirs, ours, or a second that passes.
	for steps, want := range map[string]struct {
		kind    secret.Kind
		current string
	}{
		"T.O":   {secret.Conflict, "theirs"},
		"TO":    {secret.Conflict, "theirs"},
		"T.TO":  {secret.Conflict, "theirs"},
		"TT.O":  {secret.Buried, "ours"},
		"OT":    {secret.Buried, "theirs"},
		"T.O.T": {secret.Buried, "theirs"},
		"O.T":   {secret.Failed, "theirs"}, // no error
	} {
		for _, existed := range []bool{true, false} {
			inBubble(t, fakeazure.Options{}, func(w world) {
				if existed {
					w.Put("db", "old")
				}
				var theirs []string
				w.onFirst("SetSecret", func(reply http.ResponseWriter, serve answer) {
					for _, step := range steps {
						switch step {
						case 'T':
							theirs = append(theirs, w.Put("db", "theirs"))
						case 'O':
							serve(reply)
						default:
							time.Sleep(time.Second)
						}
					}
				})
				w.Log(steps)
				switch _, err := w.write("db", "ours"); want.kind {
				case secret.Failed:
					must(w.T, err)
				case secret.Buried:
					wantError(w.T, err, want.kind, theirs[0], "az keyvault secret list-versions --vault-name shop-vault --name db")
				default:
					wantError(w.T, err, want.kind)
				}
				w.wantText("db", want.current)
			})
		}
	}
}

func TestWriteThatTheLagHidIsPutBack(t *testing.T) {
	inBubble(t, slow, func(w world) {
		w.mustWrite("db", "old")
		w.Put("db", "theirs")
		_, err := w.write("db", "ours")
		wantError(w.T, err, secret.Conflict)
		w.wantText("db", "theirs")
	})
}

func TestResourceKeepsABuriedKeyOrFails(t *testing.T) {
	for name, test := range map[string]struct {
		options     fakeazure.Options
		theirWrites int
		replyIsLost bool
	}{
		"one write":                  {theirWrites: 1},
		"two in one second":          {theirWrites: 2},
		"one, and a lost reply":      {theirWrites: 1, replyIsLost: true},
		"two, and a lost reply":      {theirWrites: 2, replyIsLost: true},
		"one, a lost reply, and lag": {theirWrites: 1, replyIsLost: true, options: slow},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, test.options, func(w world) {
				w.onFirst("SetSecret", func(reply http.ResponseWriter, serve answer) {
					for range test.theirWrites {
						w.Put("app", `{"theirs":"1"}`)
					}
					if test.replyIsLost {
						loseReply(reply, serve)
					} else {
						serve(reply)
					}
				})
				keeper := ownership.Manager{Store: w.store, Ledger: &ledger.Ledger{}, Timeout: time.Minute}
				create := ownership.Transition{Source: ownership.Given, From: ownership.ManagedKeys{Ref: at("app")}, Keys: []string{"ours"}}
				_, err := keeper.Apply(w.Context(), ownership.Prior{}, create, ownership.Change{
					Value: func() (secret.Value, error) { return secret.NewValue(fields{"ours": "2"}), nil },
				})
				if test.theirWrites == 1 {
					must(w.T, err)
					w.wantText("app", `{"ours":"2","theirs":"1"}`)
				} else {
					// The resource finds its own key in the secret, and must not take that for success.
					wantError(w.T, err, secret.Buried)
				}
			})
		})
	}
}

func TestWriteWithALostReplyIsUncertainAndNotRepeated(t *testing.T) {
	inBubble(t, fakeazure.Options{}, func(w world) {
		w.onFirst("SetSecret", loseReply)
		_, err := w.write("db", "new")
		wantError(w.T, err, secret.Unreachable)
		if !secret.AsError(err).Uncertain || w.Calls("SetSecret") != 1 {
			t.Errorf("%#v after %d attempts", err, w.Calls("SetSecret"))
		}
	})
}

func TestDeletionRecoveryAndPurgeAreWaitedFor(t *testing.T) {
	inBubble(t, slow, func(w world) {
		first := w.mustWrite("db", "one")
		w.onFirst("DeleteSecret", loseReply)
		must(w.T, w.store.Remove(w.Context(), at("db"), first, secret.WriteOptions{}))
		wantError(w.T, w.read("db"), secret.Deleted, "before 2000-03-31", "az keyvault secret recover --vault-name shop-vault --name db")
		if deleted := w.describe("db"); !deleted.Revision().Equal(first.Revision()) {
			t.Errorf("the deleted version is %+v", deleted)
		}
		w.onFirst("RecoverDeletedSecret", loseReply)
		w.mustWrite("db", "two")
		if got := w.describe("db"); !got.CreatedAt.Equal(first.WrittenAt) {
			t.Errorf("the history is gone: %+v", got)
		}
		must(w.T, w.store.Purge(w.Context(), at("db")))
		w.mustWrite("db", "three")
		w.wantText("db", "three")
	})
}

func TestWriteDuringSomeoneElsesDeletionConflicts(t *testing.T) {
	inBubble(t, slow, func(w world) {
		w.mustWrite("db", "old")
		w.Delete("db")
		_, err := w.write("db", "new")
		wantError(w.T, err, secret.Conflict, "deleted by someone else")

		w.Deny("GetDeletedSecret")
		_, err = w.write("db", "new")
		wantError(w.T, err, secret.Denied, "must be recovered", "permission Get")
		w.Deny("RecoverDeletedSecret")
		_, err = w.write("db", "new")
		wantError(w.T, err, secret.Denied, "must be recovered", "permission Recover", "Secrets Officer")
		w.Deny("SetSecret")
		_, err = w.write("db", "new")
		wantError(w.T, err, secret.Denied, "permission Set", "old value can be read again")
	})
}

func TestDeletionThatTookANewerVersionIsUndone(t *testing.T) {
	inBubble(t, slow, func(w world) {
		base := w.mustWrite("db", "ours")
		w.onFirst("DeleteSecret", func(reply http.ResponseWriter, serve answer) {
			w.Put("db", "theirs")
			serve(reply)
		})
		wantError(w.T, w.store.Remove(w.Context(), at("db"), base, secret.WriteOptions{}), secret.Conflict)
		w.wantText("db", "theirs")
	})
}

func TestPurgeProtectionRefusesAPurgeAndNotAWrite(t *testing.T) {
	inBubble(t, fakeazure.Options{PurgeProtection: true, Busy: time.Second}, func(w world) {
		w.mustWrite("db", "one")
		wantError(w.T, w.store.Purge(w.Context(), at("db")), secret.Unsupported, "purge protection", "on 2000-03-31")
		w.mustWrite("db", "two")
	})
}

func TestDeletionThatNeverEndsTimesOut(t *testing.T) {
	inBubble(t, fakeazure.Options{Busy: time.Hour}, func(w world) {
		wantError(w.T, w.store.Remove(w.Context(), at("db"), w.mustWrite("db", "one"), secret.WriteOptions{}),
			secret.Unreachable, "did not finish deleting")
		_, err := w.write("db", "two")
		wantError(w.T, err, secret.Unreachable, "still deleting")
	})
}
