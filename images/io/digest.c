#include "images/io/digest.h"

#include "images/io/progress.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

EVP_MD_CTX *digest_start(void)
{
	EVP_MD_CTX *hasher = EVP_MD_CTX_new();

	if (!hasher || !EVP_DigestInit_ex(hasher, EVP_sha256(), NULL)) {
		say_error("OpenSSL offers no SHA-256; check OPENSSL_CONF");
		_exit(STATUS_FAILED);
	}
	return hasher;
}

const char *digest_finish(EVP_MD_CTX *hasher)
{
	unsigned char raw[32];
	char hex[2 * sizeof raw + 1];

	EVP_DigestFinal_ex(hasher, raw, NULL);
	for (size_t i = 0; i < sizeof raw; i++)
		sprintf(hex + 2 * i, "%02x", raw[i]);
	return format("sha256:%s", hex);
}

int digest_add_stream(EVP_MD_CTX *hasher, struct stream *stream, struct error *err)
{
	for (struct chunk chunk; stream->read(stream, &chunk, err) == 0; progress_add(0)) {
		if (!chunk.size)
			return 0;
		EVP_DigestUpdate(hasher, chunk.data, chunk.size);
	}
	return -1;
}

const char *digest_of_bytes(const struct bytes *bytes)
{
	auto_hasher EVP_MD_CTX *hasher = digest_start();

	EVP_DigestUpdate(hasher, bytes->data, bytes->size);
	return digest_finish(hasher);
}

int digest_of_file(int fd, const char **digest, struct error *err)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return fail_errno(err, "read it");

	auto_hasher EVP_MD_CTX *hasher = digest_start();
	auto_stream struct stream *stream = stream_from_file(fd, 0, (uint64_t)status.st_size);

	if (digest_add_stream(hasher, stream, err) < 0)
		return -1;
	*digest = digest_finish(hasher);
	return 0;
}

struct verified_stream {
	struct stream stream;
	struct stream *inner;
	EVP_MD_CTX *hasher;
	const char *expected, *found;
};

static int read_verified(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct verified_stream *self = (struct verified_stream *)stream;

	*chunk = (struct chunk){ 0 };
	if (!self->found) {
		if (self->inner->read(self->inner, chunk, err) < 0)
			return -1;
		if (chunk->size) {
			EVP_DigestUpdate(self->hasher, chunk->data, chunk->size);
			return 0;
		}
		self->found = digest_finish(self->hasher);
	}
	if (equal(self->found, self->expected))
		return 0;
	return fail(err, "it is corrupt: its digest is %s and should be %s; get the image again",
		    self->found, self->expected);
}

static void close_verified(struct stream *stream)
{
	struct verified_stream *self = (struct verified_stream *)stream;

	stream_close(self->inner);
	EVP_MD_CTX_free(self->hasher);
	free(self);
}

struct stream *stream_verified(struct stream *inner, const char *digest)
{
	struct verified_stream *self = allocate(sizeof *self);

	*self = (struct verified_stream){
		{ read_verified, close_verified }, inner, digest_start(), digest, NULL
	};
	return &self->stream;
}

int digest_check_file(int fd, const char *digest, struct error *err)
{
	const char *found;

	if (digest_of_file(fd, &found, err) < 0)
		return -1;
	return equal(found, digest) ? 0
				    : fail(err, "it is corrupt: its digest is %s and should be %s",
					   found, digest);
}
