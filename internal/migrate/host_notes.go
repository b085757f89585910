package migrate

import (
	"slices"
	"strings"
)

const (
	accessKeyNote = "secrets_credential takes an access key by a moved block, and rotates it on a schedule, with an overlap. " +
		"A hosted key has no rotate_after, and can no longer be moved there. So consider moving %s by hand, before you apply " +
		"any hosting: see the guide \"Rotate a login that is in use\"."
	annotationNote = "%s is hosted only because a secret reaches an annotation, so plans will not show what changes in its %s. " +
		"If that is a checksum to restart pods, a version does the same with no hosting. Take the annotation out, run migrate, " +
		"and before the apply put it back as the wo_version of the resource that generates the secret: " +
		"see the guide \"Hand a secret to Kubernetes, AWS or a VM\"."
)

// noteWaysAroundHosting tells of the blocks that an edit by hand serves better than --host does.
func (m *migration) noteWaysAroundHosting() {
	var keys []string
	for _, module := range m.config.modules {
		for _, b := range module.blocks {
			if b.Type != "resource" {
				continue
			}
			if b.Labels[0] == "aws_iam_access_key" && !b.sets("pgp_key") && m.hasOwnSecret(b) {
				keys = append(keys, b.address)
			}
			if s := b.onlySecretAnnotation(); s != nil && b.isHosted() && !m.hasOwnSecret(b) {
				m.note(s.place(), annotationNote, b.address, s.path[0])
			}
		}
	}
	if len(keys) > 0 {
		m.note(place{}, accessKeyNote, strings.Join(distinct(keys), ", "))
	}
}

// onlySecretAnnotation gives annotations of the block that a moving secret reaches, if it reaches no other argument.
func (b *block) onlySecretAnnotation() *site {
	reached := slices.DeleteFunc(slices.Clone(b.sites), func(s *site) bool { return s.isMeta() || !s.value().readsAny(carries) })
	if len(reached) == 0 || slices.ContainsFunc(reached, func(s *site) bool { return s.Name != "annotations" }) {
		return nil
	}
	return reached[0]
}
