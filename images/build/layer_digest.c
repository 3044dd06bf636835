#include "images/build/layer_digest.h"

#include <string.h>
#include <sys/param.h>

#include "images/io/digest.h"

struct digesting {
	struct entry_sink sink;
	struct entry_sink *next;
	EVP_MD_CTX *hasher;
};

struct digested_stream {
	struct stream stream;
	struct stream *inner;
	EVP_MD_CTX *hasher;
};

static int read_and_hash(struct stream *stream, struct chunk *chunk, struct error *err)
{
	static const char zeros[4 * KIB];
	const struct digested_stream *self = (const struct digested_stream *)stream;

	if (self->inner->read(self->inner, chunk, err) < 0)
		return -1;
	if (chunk->data)
		EVP_DigestUpdate(self->hasher, chunk->data, chunk->size);
	for (size_t done = 0; !chunk->data && done < chunk->size; done += sizeof zeros)
		EVP_DigestUpdate(self->hasher, zeros, MIN(sizeof zeros, chunk->size - done));
	return 0;
}

static int take(struct entry_sink *sink, struct layer_entry *entry, struct stream *contents,
		struct error *err)
{
	const struct digesting *self = (const struct digesting *)sink;
	struct digested_stream hashed = { { .read = read_and_hash }, contents, self->hasher };
	struct attributes timeless = entry->attributes;
	const char *target = entry->target ? entry->target : "";

	timeless.seconds = timeless.nanoseconds = 0;
	EVP_DigestUpdate(self->hasher, &timeless, sizeof timeless);
	EVP_DigestUpdate(self->hasher, entry->path, strlen(entry->path) + 1);
	EVP_DigestUpdate(self->hasher, target, strlen(target) + 1);
	if (self->next &&
	    self->next->take(self->next, entry, contents ? &hashed.stream : NULL, err) < 0)
		return -1;
	return contents && !self->next ? stream_drain(&hashed.stream, err) : 0;
}

static int read_with_digest(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	struct digested_layer *digested = (struct digested_layer *)layer->context;
	auto_hasher EVP_MD_CTX *hasher = digest_start();
	struct digesting self = { { take }, sink, hasher };

	if (digested->inner.read(&digested->inner, &self.sink, err) < 0)
		return -1;
	digested->digest = digest_finish(hasher);
	return 0;
}

struct layer layer_with_digest(struct digested_layer *digested)
{
	return (struct layer){ digested->inner.id, digested->inner.size, read_with_digest,
			       digested };
}

int layer_digest(const struct layer *layer, const char **digest, struct error *err)
{
	struct digested_layer digested = { .inner = *layer };
	struct layer hashing = layer_with_digest(&digested);
	int result = hashing.read(&hashing, NULL, err);

	*digest = digested.digest;
	return result;
}
