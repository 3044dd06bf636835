#include "images/signing/envelope.h"

#include "images/io/base64.h"
#include "runtime/base/text.h"

enum { SIGNERS_MAX = 16 };

/* What is signed is the type and the payload, each after its length. */
static struct bytes signed_bytes(const char *type, const struct bytes *payload)
{
	const char *head = format("DSSEv1 %zu %s %zu ", strlen(type), type, payload->size);
	struct bytes message = { .size = strlen(head) + payload->size };

	message.data = allocate_permanent(message.size + 1);
	memcpy(stpcpy(message.data, head), payload->data, payload->size);
	return message;
}

const char *envelope_seal(const struct key *key, const char *type, const char *payload,
			  struct error *err)
{
	const struct bytes message =
		signed_bytes(type, &(struct bytes){ (char *)payload, strlen(payload) });
	struct bytes signature;

	if (key_sign(key, &message, &signature, err) < 0)
		return NULL;
	return json_format(json_permanent(
		json_pack("{ss ss s[{ss ss}]}", "payloadType", type, "payload",
			  base64_encode(payload, strlen(payload)), "signatures", "keyid", "", "sig",
			  base64_encode(signature.data, signature.size))));
}

bool envelope_has_type(const json_t *envelope, const char *type)
{
	const char *found = json_text_at(envelope, "payloadType");

	return found && equal(found, type);
}

const struct key *envelope_open(const json_t *envelope, const char *type, const struct keys *keys,
				const json_t **payload)
{
	const json_t *signers = json_object_get(envelope, "signatures");
	struct bytes text, signature;
	struct error ignored;

	if (!envelope_has_type(envelope, type) ||
	    !base64_decode(json_text_at(envelope, "payload"), &text))
		return NULL;

	const struct bytes message = signed_bytes(type, &text);

	for (size_t i = 0; i < SIGNERS_MAX; i++) {
		if (!base64_decode(json_text_at(json_array_get(signers, i), "sig"), &signature))
			continue;
		list_each (key, keys) {
			if (key_verifies(key, &message, &signature)) {
				*payload = json_parse(&text, &ignored);
				return key;
			}
		}
	}
	return NULL;
}
