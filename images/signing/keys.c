#include "images/signing/keys.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "images/index/verdicts.h"
#include "images/io/digest.h"
#include "images/io/prompt.h"
#include "runtime/base/text.h"

#define PASSPHRASE_VARIABLE "BERTH_KEY_PASSPHRASE"
#define MAKE_ONE "berth-sign(1) shows how to make a key"

enum { RSA_BITS_MIN = 2048 };

DEFINE_CLEANUP(release_bio, BIO, BIO_free)

/* libcrypto keeps no list of the keys that are still in use, so this does. */
static struct LIST_OF(EVP_PKEY *) loaded;

static const struct {
	const char *mark, *complaint;
} other_kinds[] = {
	{ "-----BEGIN PGP ", "it is a PGP key, which berth does not support; " MAKE_ONE },
	{ "-----BEGIN CERTIFICATE", "it is a certificate, and berth checks no certificates; take "
				    "its key out with openssl x509 -pubkey -noout" },
	{ "OPENSSH PRIVATE KEY", "it is an SSH key, which berth does not support; " MAKE_ONE },
	{ "ENCRYPTED SIGSTORE PRIVATE KEY",
	  "it is cosign's own private key, which berth cannot decrypt; verify with cosign.pub, and "
	  "sign a SIF with another key; " MAKE_ONE },
};

static int refuse_text(const char *text, bool wants_private, struct error *err)
{
	array_each (kind, other_kinds)
		if (strstr(text, kind->mark))
			return fail(err, "%s", kind->complaint);
	if (wants_private && strstr(text, "PUBLIC KEY-----"))
		return fail(err, "it is a public key; give the private one");
	if (!wants_private && strstr(text, "PRIVATE KEY-----"))
		return fail(err, "it is a private key; give the public one, which openssl pkey "
				 "-pubout prints");
	return fail(err, "it is damaged, or is no %s key in PEM format; " MAKE_ONE,
		    wants_private ? "private" : "public");
}

static int adopt(EVP_PKEY *pair, const char *path, struct key *key, struct error *err)
{
	int type = EVP_PKEY_base_id(pair), bits = EVP_PKEY_bits(pair);

	list_add(&loaded, pair);
	*key = (struct key){ pair, path };
	if (type == EVP_PKEY_RSA && bits < RSA_BITS_MIN)
		return fail(err, "it has only %d bits, and an RSA key needs %d; " MAKE_ONE, bits,
			    RSA_BITS_MIN);
	if (type != EVP_PKEY_RSA && type != EVP_PKEY_EC && type != EVP_PKEY_ED25519)
		return fail(err, "it is none of Ed25519, ECDSA and RSA; " MAKE_ONE);
	return 0;
}

struct passphrase {
	bool was_needed;
	const char *text;
};

static int give_passphrase(char *buffer, int size, int for_writing, void *context)
{
	struct passphrase *passphrase = context;

	(void)for_writing;
	if (!passphrase->was_needed)
		passphrase->text = getenv_filled(PASSPHRASE_VARIABLE)
					   ? getenv(PASSPHRASE_VARIABLE)
					   : prompt_on_terminal("The key's passphrase: ", true);
	passphrase->was_needed = true;
	if (!passphrase->text || strlen(passphrase->text) >= (size_t)size)
		return -1;
	return (int)(stpcpy(buffer, passphrase->text) - buffer);
}

static int load_private(const char *path, struct key *key, struct error *err)
{
	struct passphrase passphrase = { 0 };
	char *text;

	if (key_file_read(path, &text, err) < 0)
		return -1;

	scoped(release_bio) BIO *input = BIO_new_mem_buf(text, -1);
	EVP_PKEY *pair = PEM_read_bio_PrivateKey(input, NULL, give_passphrase, &passphrase);
	int result;

	if (pair)
		result = adopt(pair, path, key, err);
	else if (!passphrase.was_needed)
		result = refuse_text(text, true, err);
	else if (passphrase.text)
		result = fail(err, "the passphrase is wrong; try again");
	else
		result = fail(err,
			      "it is encrypted, and there is no terminal to ask for its passphrase "
			      "on; set " PASSPHRASE_VARIABLE);
	return result < 0 ? fail_within(err, "key %s", path) : 0;
}

int key_load_private(const char *path, struct key *key, struct error *err)
{
	int result = load_private(path, key, err);

	ERR_clear_error();
	return result;
}

static int parse_public(const char *path, const char *text, struct key *key, struct error *err)
{
	const char *first = strstr(text, "-----BEGIN ");
	scoped(release_bio) BIO *input = BIO_new_mem_buf(text, -1);
	/* libcrypto would ask for the passphrase of a private key. */
	EVP_PKEY *pair =
		strstr(text, "PRIVATE KEY") ? NULL : PEM_read_bio_PUBKEY(input, NULL, NULL, "");

	ERR_clear_error();
	if (!pair)
		return refuse_text(text, false, err);
	if (adopt(pair, path, key, err) < 0)
		return -1;
	if (first && strstr(first + 1, "-----BEGIN "))
		return fail(err, "it holds more than one key; put each in a file of its own");
	return 0;
}

int keys_load_public(const struct words *paths, struct keys *keys, struct error *err)
{
	*keys = (struct keys){ 0 };
	list_each (path, paths) {
		struct key key;
		char *text;

		if (key_file_read(*path, &text, err) < 0)
			return -1;
		if (parse_public(*path, text, &key, err) < 0)
			return fail_within(err, "key %s", *path);
		list_add(keys, key);
	}
	return 0;
}

const char *keys_describe(const struct keys *keys)
{
	struct words paths = { 0 };

	list_each (key, keys)
		list_add(&paths, key->path);
	return text_join(&paths, " or ");
}

/* Ed25519 hashes the message itself. Apptainer uses SHA-256 with every other key. */
static const EVP_MD *usual_hash(const struct key *key)
{
	return EVP_PKEY_base_id(key->pair) == EVP_PKEY_ED25519 ? NULL : EVP_sha256();
}

int key_sign(const struct key *key, const struct bytes *message, struct bytes *signature,
	     struct error *err)
{
	auto_hasher EVP_MD_CTX *context = EVP_MD_CTX_new();

	signature->size = (size_t)EVP_PKEY_size(key->pair);
	signature->data = allocate_permanent(signature->size + 1);
	if (context && EVP_DigestSignInit(context, NULL, usual_hash(key), NULL, key->pair) == 1 &&
	    EVP_DigestSign(context, (unsigned char *)signature->data, &signature->size,
			   (const unsigned char *)message->data, message->size) == 1)
		return 0;
	return fail(err, "OpenSSL cannot sign with %s: %s; check OPENSSL_CONF", key->path,
		    ERR_error_string(ERR_get_error(), NULL));
}

static bool finish_verifying(EVP_MD_CTX *context, const struct bytes *message,
			     const struct bytes *signature)
{
	int result =
		EVP_DigestVerify(context, (const unsigned char *)signature->data, signature->size,
				 (const unsigned char *)message->data, message->size);

	ERR_clear_error();
	return result == 1;
}

static bool verifies_with(const struct key *key, const EVP_MD *hash, const struct bytes *message,
			  const struct bytes *signature)
{
	auto_hasher EVP_MD_CTX *context = EVP_MD_CTX_new();

	return context && EVP_DigestVerifyInit(context, NULL, hash, NULL, key->pair) == 1 &&
	       finish_verifying(context, message, signature);
}

/* cosign signs with Ed25519ph, which hashes the message first. OpenSSL has it from 3.2 on. */
bool key_lacks_cosigns_scheme(const struct key *key)
{
	return !usual_hash(key) && OpenSSL_version_num() < 0x30200000;
}

static bool verifies_prehashed(const struct key *key, const struct bytes *message,
			       const struct bytes *signature)
{
#if OPENSSL_VERSION_NUMBER >= 0x30000000
	const OSSL_PARAM scheme[] = { OSSL_PARAM_construct_utf8_string("instance", "Ed25519ph", 0),
				      OSSL_PARAM_END };
	auto_hasher EVP_MD_CTX *context = EVP_MD_CTX_new();

	return context &&
	       EVP_DigestVerifyInit_ex(context, NULL, NULL, NULL, NULL, key->pair, scheme) == 1 &&
	       finish_verifying(context, message, signature);
#else
	(void)key, (void)message, (void)signature;
	return false;
#endif
}

bool key_verifies(const struct key *key, const struct bytes *message, const struct bytes *signature)
{
	int curve_bits = EVP_PKEY_base_id(key->pair) == EVP_PKEY_EC ? EVP_PKEY_bits(key->pair) : 0;

	if (verifies_with(key, usual_hash(key), message, signature))
		return true;
	if (!usual_hash(key))
		return verifies_prehashed(key, message, signature);
	/* cosign may give a large curve a hash of its own size. */
	return curve_bits > 256 &&
	       verifies_with(key, curve_bits > 384 ? EVP_sha512() : EVP_sha384(), message,
			     signature);
}
