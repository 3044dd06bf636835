/*
 * The signatures of a SIF. Every signature counts as valid unless it is empty, so that the payloads
 * are parsed too. A file that berth has signed must then verify.
 */
#include "images/sif/file_digest.h"
#include "images/signing/sif_signatures.h"
#include "tests/fuzz/harness.h"

bool __wrap_key_verifies(const struct key *key, const struct bytes *message,
			 const struct bytes *signature);
int __wrap_key_sign(const struct key *key, const struct bytes *message, struct bytes *signature,
		    struct error *err);

bool __wrap_key_verifies(const struct key *key, const struct bytes *message,
			 const struct bytes *signature)
{
	(void)key;
	(void)message;
	return signature->size;
}

int __wrap_key_sign(const struct key *key, const struct bytes *message, struct bytes *signature,
		    struct error *err)
{
	(void)key;
	(void)message;
	(void)err;
	*signature = input_from_text("signed");
	return 0;
}

void fuzz(struct bytes input)
{
	struct key key = { .path = "key" };
	const struct keys keys = { &key, 1 };
	int fd = open(input_file("image", input), O_RDWR);
	struct sif_table table;
	struct error err;

	if (sif_table_read(fd, &table, &err) <= 0)
		return;
	sif_verify(fd, &table, &keys, &err);
	sif_check_digest(fd, "sha256:0", &err);
	if (sif_sign(fd, &table, &key, &err) < 0)
		return;
	assert(sif_table_read(fd, &table, &err) > 0);
	assert(sif_verify(fd, &table, &keys, &err));
}
