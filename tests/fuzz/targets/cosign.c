/*
 * A registry's answers to the search for cosign's signatures, one word for each request. An empty
 * word is a missing document. The whole input is also read as a login file.
 */
#include <errno.h>

#include "images/registry/auth_file.h"
#include "images/signing/cosign.h"
#include "tests/fuzz/harness.h"

struct stream *__wrap_stream_verified(struct stream *inner, const char *digest);
bool __wrap_key_verifies(const struct key *key, const struct bytes *message,
			 const struct bytes *signature);

struct stream *__wrap_stream_verified(struct stream *inner, const char *digest)
{
	(void)digest;
	return inner;
}

bool __wrap_key_verifies(const struct key *key, const struct bytes *message,
			 const struct bytes *signature)
{
	(void)key;
	return message->size && signature->size;
}

struct answers {
	struct repository repository;
	struct words documents;
	size_t next;
};

static struct stream *answer(struct repository *repository, const struct descriptor *wanted,
			     struct error *err)
{
	struct answers *self = (struct answers *)repository;
	const char *text =
		self->next < self->documents.count ? self->documents.items[self->next++] : "";

	(void)wanted;
	if (*text)
		return stream_from_memory(text, strlen(text));
	errno = ENOENT;
	return error_set_errno(err, "fetch it"), NULL;
}

void fuzz(struct bytes input)
{
	struct answers answers = { { answer }, input_words(input), 0 };
	const struct words digests = words_of(format("sha256:%064d", 1));
	static struct key key = { .path = "key" };
	struct error err;

	if (!key.pair)
		key.pair = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL,
						       (unsigned char[32]){ 1 }, 32);
	cosign_verify(&answers.repository, &digests, &(struct keys){ &key, 1 }, &err);

	json_t *logins = auth_file_read(input_file("auth.json", input), &err);

	if (logins) {
		auth_file_set(logins, "docker.io", "YTpi");
		assert(auth_file_remove(logins, "docker.io") == 1);
	}
}
