package audit

import (
	"slices"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/generate"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

const (
	migrateCan          = " `terraform-provider-secrets migrate` can make this change."
	migrateDropsOutputs = " `terraform-provider-secrets migrate --drop-outputs` can make this change."
)

// migrateLeaves reports whether state shows that migrate would not replace an instance by its successor.
func migrateLeaves(i tfdata.Instance) bool {
	argument, least := tfdata.KeySize(i.Type)
	onlyNames := i.Attributes.Get(argument).Number() < least && !MayNameSecret(i.Name)
	key := generate.KeyRecipe{Algorithm: "RSA", RSABits: new(int64(i.Attributes.Get("rsa_bits").Number()))}
	refused := i.Attributes.Get("algorithm").Text() == key.Algorithm && key.Check() != nil
	return onlyNames || refused || i.AwaitsReplacement() || tfdata.IsPlainParameter(i.Type, i)
}

// A flow is where one secret comes from and goes to, in one file.
type flow struct {
	// hasSource is true if a resource generates the secret, or a data source reads it.
	hasSource bool
	// blocked is true if it stands anywhere that migrate cannot change.
	blocked                       bool
	inOutput, inTwin, unversioned bool
}

func (f flow) moves() bool { return f.hasSource && !f.blocked && !(f.inTwin && f.unversioned) }

// offerMigrate sets the offer of each hit that migrate would take out of state. It moves a secret from its
// source to all of its consumers, or not at all.
func (c *catalog) offerMigrate(hits []*hit) {
	flows := map[[2]string]flow{}
	for _, h := range hits {
		role := h.subject.successor(names(h.path)).Role
		for _, secret := range h.secrets {
			f := flows[[2]string{h.file, secret}]
			switch h.subject.kind {
			case outputSubject:
				f.inOutput = true
			case resourceSubject, dataSubject:
				f.hasSource = f.hasSource || role == tfdata.Generates || role == tfdata.Reads
				f.blocked = f.blocked || !c.migrateChanges(h)
				f.inTwin, f.unversioned = f.inTwin || role == 0, f.unversioned || h.subject.unversioned
			}
			flows[[2]string{h.file, secret}] = f
		}
	}
	for _, h := range hits {
		anyFlow := func(test func(flow) bool) bool {
			return slices.ContainsFunc(h.secrets, func(secret string) bool { return test(flows[[2]string{h.file, secret}]) })
		}
		switch {
		case !c.migrateChanges(h) || anyFlow(func(f flow) bool { return f.hasSource && !f.moves() }):
		case anyFlow(func(f flow) bool { return f.hasSource && f.inOutput }):
			h.subject.offer = migrateDropsOutputs
		case anyFlow(flow.moves) || h.subject.successor(names(h.path)).Role == tfdata.Stores:
			h.subject.offer = migrateCan
		}
	}
}

// migrateChanges reports whether migrate can change the block that has a hit, or switch the argument to its twin.
func (c *catalog) migrateChanges(h *hit) bool {
	if next := h.subject.successor(names(h.path)); next.Role != 0 {
		return next.Migrates() && !h.subject.migrateLeaves
	}
	twin, has := c.block(h.subject.typ).Twin(names(h.path)...)
	return has && tfdata.ProofOf(h.subject.typ.Name, twin).Proven()
}
