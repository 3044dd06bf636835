#include "images/signing/cosign.h"

#include "images/index/digest_hex.h"
#include "images/io/base64.h"
#include "images/io/digest.h"
#include "images/signing/envelope.h"
#include "images/signing/findings.h"
#include "runtime/base/text.h"

#define SIMPLE_TYPE "application/vnd.dev.cosign.simplesigning.v1+json"
#define SIMPLE_CLAIM "cosign container image signature"
#define SIMPLE_SIGNATURE "dev.cosignproject.cosign/signature"
#define SIMPLE_CERTIFICATE "dev.sigstore.cosign/certificate"
#define BUNDLE_TYPES "application/vnd.dev.sigstore.bundle*"
#define STATEMENT_TYPE "application/vnd.in-toto+json"
#define SIGN_PREDICATE "https://sigstore.dev/cosign/sign/v1"
/* cosign lists a bundle under the type of its empty config, if the registry keeps no list. */
#define REFERRER_TYPES BUNDLE_TYPES " application/vnd.oci.empty.*"

enum { FETCHES_MAX = 200 };

struct search {
	struct repository *repository;
	const struct keys *keys;
	const char *digest;
	enum finding finding;
	unsigned fetches;
	/* The first failure other than a missing document. It may have hidden the signature. */
	struct error failure;
	bool has_failed;
};

static bool is_text(const json_t *object, const char *key, const char *patterns)
{
	return json_text_at(object, key) && text_matches(json_text_at(object, key), patterns);
}

static int read_document(struct search *self, const struct descriptor *wanted, struct bytes *text,
			 struct error *err)
{
	if (++self->fetches > FETCHES_MAX)
		return fail(err,
			    "they take more than the limit of %d requests; remove old ones with "
			    "cosign clean",
			    FETCHES_MAX);

	auto_stream struct stream *stream = self->repository->open(self->repository, wanted, err);

	if (!stream)
		return -1;
	if (wanted->digest && !wanted->lists_referrers)
		stream = stream_verified(stream, wanted->digest);
	return stream_read_all(stream, SIGNATURE_SIZE_MAX, text, err);
}

static const json_t *fetch(struct search *self, struct descriptor wanted, struct bytes *text)
{
	struct error err;

	if (!wanted.name && !digest_hex(wanted.digest))
		return finding_note(&self->finding, FOUND_UNREADABLE), NULL;
	wanted.is_optional = true;
	if (read_document(self, &wanted, text, &err) < 0) {
		if (err.number != ENOENT && !self->has_failed)
			self->failure = err;
		self->has_failed |= err.number != ENOENT;
		return NULL;
	}

	const json_t *document = json_parse(text, &err);

	if (!document)
		finding_note(&self->finding, FOUND_UNREADABLE);
	return document;
}

static const struct key *check_simple(struct search *self, const json_t *layer)
{
	const json_t *notes = json_object_get(layer, "annotations");
	struct bytes payload, signature;
	const json_t *claim = fetch(
		self, (struct descriptor){ .digest = json_text_at(layer, "digest") }, &payload);

	if (!claim)
		return NULL;
	if (!base64_decode(json_text_at(notes, SIMPLE_SIGNATURE), &signature))
		return finding_note(&self->finding, FOUND_UNREADABLE), NULL;
	claim = json_object_get(claim, "critical");
	list_each (key, self->keys) {
		if (!key_verifies(key, &payload, &signature))
			continue;

		const char *type = json_text_at(claim, "type");

		if (type && equal(type, SIMPLE_CLAIM) &&
		    is_text(json_object_get(claim, "image"), "docker-manifest-digest",
			    self->digest))
			return key;
		return finding_note(&self->finding, FOUND_OTHER_IMAGE), NULL;
	}
	finding_note(&self->finding,
		     json_text_at(notes, SIMPLE_CERTIFICATE) ? FOUND_KEYLESS : FOUND_OTHER_KEY);
	return NULL;
}

static const struct key *check_bundle(struct search *self, const json_t *layer)
{
	struct bytes text;
	const json_t *statement, *subject;
	const json_t *bundle =
		fetch(self, (struct descriptor){ .digest = json_text_at(layer, "digest") }, &text);
	const json_t *material = json_object_get(bundle, "verificationMaterial");
	const struct key *key = envelope_open(json_object_get(bundle, "dsseEnvelope"),
					      STATEMENT_TYPE, self->keys, &statement);
	size_t index;

	if (bundle && !key)
		finding_note(&self->finding,
			     json_object_get(material, "certificate") ||
					     json_object_get(material, "x509CertificateChain")
				     ? FOUND_KEYLESS
				     : FOUND_OTHER_KEY);
	/* An attestation, such as a list of vulnerabilities, is no approval of the image. */
	if (!key || !is_text(statement, "predicateType", SIGN_PREDICATE))
		return NULL;
	json_array_foreach (json_object_get(statement, "subject"), index, subject)
		if (is_text(json_object_get(subject, "digest"), "sha256", digest_hex(self->digest)))
			return key;
	return finding_note(&self->finding, FOUND_OTHER_IMAGE), NULL;
}

static const struct key *check_manifest(struct search *self, struct descriptor wanted)
{
	struct bytes text;
	const json_t *manifest = fetch(self, wanted, &text), *layer;
	size_t index;

	json_array_foreach (json_object_get(manifest, "layers"), index, layer) {
		const struct key *key =
			is_text(layer, "mediaType", SIMPLE_TYPE)    ? check_simple(self, layer)
			: is_text(layer, "mediaType", BUNDLE_TYPES) ? check_bundle(self, layer)
								    : NULL;

		if (key)
			return key;
	}
	return NULL;
}

/* cosign 2 can also attach its manifest as a referrer, under a type of its own. */
static const struct key *check_referrers(struct search *self, struct descriptor list)
{
	struct bytes text;
	const json_t *referrers = fetch(self, list, &text), *entry;
	size_t index;

	json_array_foreach (json_object_get(referrers, "manifests"), index, entry) {
		if (json_text_at(entry, "artifactType") &&
		    !is_text(entry, "artifactType",
			     REFERRER_TYPES " application/vnd.dev.cosign.artifact.sig.*"))
			continue;

		const struct key *key =
			check_manifest(self, (struct descriptor){ json_text_at(entry, "digest"),
								  .is_manifest = true });

		if (key)
			return key;
	}
	return NULL;
}

static const struct key *check_digest(struct search *self)
{
	const char *tag = format("sha256-%s", digest_hex(self->digest));
	const struct key *key = check_manifest(
		self, (struct descriptor){ .name = format("%s.sig", tag), .is_manifest = true });

	if (!key)
		key = check_referrers(self,
				      (struct descriptor){ self->digest, .lists_referrers = true });
	if (!key)
		key = check_referrers(self,
				      (struct descriptor){ .name = tag, .is_manifest = true });
	return key;
}

const struct key *cosign_verify(struct repository *repository, const struct words *digests,
				const struct keys *keys, struct error *err)
{
	struct search self = { repository, keys, .finding = FOUND_NOTHING };

	list_each (digest, digests) {
		self.digest = *digest;

		const struct key *key = check_digest(&self);

		if (key)
			return key;
	}
	list_each (key, keys)
		if (!self.has_failed && self.finding == FOUND_OTHER_KEY &&
		    key_lacks_cosigns_scheme(key))
			return error_set(err,
					 "its signature is by another key, or else by %s; cosign "
					 "uses an Ed25519 key as Ed25519ph, which needs OpenSSL "
					 "3.2, so sign with a key from cosign generate-key-pair",
					 key->path),
			       NULL;
	if (!self.has_failed)
		return finding_refuse(self.finding, keys, err), NULL;
	*err = self.failure;
	return error_prepend(err, "fetch its signatures"), NULL;
}
