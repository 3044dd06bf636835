#include "images/export/gzip_writer.h"

#include <libdeflate.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>

#include "images/io/digest.h"
#include "runtime/base/cpus.h"

#define MEMBER_SIZE MIB

/* ISA-L is faster than libdeflate, but its output depends on the CPU, and so would the digests. */
enum { LEVEL = 4, MEMBERS_MAX = 16 };

struct member {
	struct libdeflate_compressor *compressor;
	char *plain, *packed;
	size_t plain_size, packed_size;
	pthread_t thread;
	bool is_running;
};

struct gzip_writer {
	int fd;
	uint64_t size;
	EVP_MD_CTX *plain_hasher, *hasher;
	/* A ring. The current member is being filled, and the one after it is the oldest. */
	struct member members[MEMBERS_MAX];
	size_t count, current;
};

struct gzip_writer *gzip_writer_new(int fd)
{
	struct gzip_writer *self = allocate(sizeof *self);

	*self = (struct gzip_writer){ fd, 0, digest_start(), digest_start(),
				      .count = MIN(cpus_count() + 2, MEMBERS_MAX) };
	return self;
}

static size_t packed_room(void)
{
	return libdeflate_gzip_compress_bound(NULL, MEMBER_SIZE);
}

static int allocate_member(struct member *member)
{
	if (!(member->compressor = libdeflate_alloc_compressor(LEVEL)))
		return errno = ENOMEM, -1;
	member->plain = reallocate(NULL, MEMBER_SIZE);
	member->packed = reallocate(NULL, packed_room());
	return 0;
}

static void *compress_member(void *argument)
{
	struct member *member = argument;

	member->packed_size =
		libdeflate_gzip_compress(member->compressor, member->plain, member->plain_size,
					 member->packed, packed_room());
	return NULL;
}

static void wait_for(struct member *member)
{
	if (member->is_running)
		pthread_join(member->thread, NULL);
	member->is_running = false;
}

static int write_member(struct gzip_writer *self, struct member *member)
{
	wait_for(member);

	size_t size = member->packed_size;

	member->plain_size = member->packed_size = 0;
	self->size += size;
	EVP_DigestUpdate(self->hasher, member->packed, size);
	return write_all(self->fd, member->packed, size);
}

/* Starts to compress the current member, and writes the oldest one, which is filled next. */
static int advance(struct gzip_writer *self)
{
	struct member *member = &self->members[self->current];

	if (member->plain_size) {
		member->is_running =
			pthread_create(&member->thread, NULL, compress_member, member) == 0;
		if (!member->is_running)
			compress_member(member);
	}
	self->current = (self->current + 1) % self->count;
	return write_member(self, &self->members[self->current]);
}

int gzip_writer_add(struct gzip_writer *self, const void *data, size_t size)
{
	EVP_DigestUpdate(self->plain_hasher, data, size);
	for (size_t done = 0; done < size;) {
		struct member *member = &self->members[self->current];
		size_t taken = MIN(size - done, MEMBER_SIZE - member->plain_size);

		if (!member->plain && allocate_member(member) < 0)
			return -1;
		memcpy(member->plain + member->plain_size, (const char *)data + done, taken);
		member->plain_size += taken;
		done += taken;
		if (member->plain_size == MEMBER_SIZE && advance(self) < 0)
			return -1;
	}
	return 0;
}

int gzip_writer_finish(struct gzip_writer *self, struct gzip_result *result)
{
	for (size_t i = 0; i < self->count; i++)
		if (advance(self) < 0)
			return -1;
	*result = (struct gzip_result){ digest_finish(self->plain_hasher),
					digest_finish(self->hasher), self->size };
	return 0;
}

void gzip_writer_free(struct gzip_writer *self)
{
	array_each (member, self->members) {
		wait_for(member);
		libdeflate_free_compressor(member->compressor);
		free(member->plain);
		free(member->packed);
	}
	EVP_MD_CTX_free(self->plain_hasher);
	EVP_MD_CTX_free(self->hasher);
	free(self);
}
