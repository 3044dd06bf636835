/* Keys in PEM files, and signing and verifying bytes with them. Keys are permanent. */
#pragma once

#include <openssl/evp.h>

#include "runtime/base/file.h"

struct key {
	EVP_PKEY *pair;
	const char *path;
};

struct keys LIST_OF(struct key);

/* For an encrypted key this takes BERTH_KEY_PASSPHRASE, or else asks on the terminal. */
int key_load_private(const char *path, struct key *key, struct error *err);
int keys_load_public(const struct words *paths, struct keys *keys, struct error *err);
/* Returns the keys' paths, for a message. */
const char *keys_describe(const struct keys *keys);

int key_sign(const struct key *key, const struct bytes *message, struct bytes *signature,
	     struct error *err);
bool key_verifies(const struct key *key, const struct bytes *message,
		  const struct bytes *signature);
/* Returns whether this host's libcrypto is too old to verify what cosign signs with such a key. */
bool key_lacks_cosigns_scheme(const struct key *key);
