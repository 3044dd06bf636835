#include "images/squashfs/spool.h"

#include <pthread.h>
#include <sqfs/block.h>
#include <stdatomic.h>
#include <zstd.h>

#include "images/squashfs/codec.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"

enum { ZSTD_LEVEL = 2, QUEUE_PER_HELPER = 4 };

struct task {
	void *data;
	size_t size;
	struct spooled_block *block;
};

struct spool {
	int fd;
	atomic_uint_fast64_t end;
	atomic_int failure; /* errno */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct task *queue;
	size_t queued, capacity;
	pthread_t *helpers;
	unsigned helper_count;
};

static pthread_key_t compressor_key;

static void free_compressor(void *compressor)
{
	ZSTD_freeCCtx(compressor);
}

size_t spool_compress(const void *data, size_t size, void *output, size_t room)
{
	ZSTD_CCtx *compressor = pthread_getspecific(compressor_key);

	if (!compressor) {
		compressor = ZSTD_createCCtx();
		ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, ZSTD_LEVEL);
		ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
		pthread_setspecific(compressor_key, compressor);
	}

	size_t made = ZSTD_compress2(compressor, output, room, data, size);

	return ZSTD_isError(made) ? 0 : made;
}

static void append(struct spool *spool, const void *data, uint32_t size_and_flag,
		   struct spooled_block *block)
{
	size_t size = SQFS_ON_DISK_BLOCK_SIZE(size_and_flag);

	*block = (struct spooled_block){ atomic_fetch_add(&spool->end, size), size_and_flag };
	if (write_all_at(spool->fd, data, size, block->where) < 0)
		spool->failure = errno;
}

static void store(struct spool *spool, struct task task)
{
	auto_free void *data = task.data;
	auto_free void *packed = reallocate(NULL, PACK_BLOCK_SIZE);
	/* Keep a frame that grew, as long as it fits a block, because it has a checksum. */
	size_t made = spool_compress(data, task.size, packed, PACK_BLOCK_SIZE);

	append(spool, made ? packed : data, (uint32_t)(made ? made : task.size | STORED_AS_IS),
	       task.block);
}

static void *run_helper(void *argument)
{
	struct spool *spool = argument;

	pthread_mutex_lock(&spool->lock);
	while (spool->queued || spool->capacity) {
		if (!spool->queued) {
			pthread_cond_wait(&spool->changed, &spool->lock);
			continue;
		}

		struct task task = spool->queue[--spool->queued];

		pthread_mutex_unlock(&spool->lock);
		store(spool, task);
		pthread_mutex_lock(&spool->lock);
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

struct spool *spool_open(int fd, unsigned helpers)
{
	struct spool *spool = allocate_permanent(sizeof *spool);

	pthread_key_create(&compressor_key, free_compressor);
	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->changed, NULL);
	spool->fd = fd;
	spool->queue =
		allocate_permanent((size_t)helpers * QUEUE_PER_HELPER * sizeof *spool->queue);
	spool->helpers = allocate_permanent(helpers * sizeof *spool->helpers);
	pthread_mutex_lock(&spool->lock);
	while (spool->helper_count < helpers &&
	       pthread_create(&spool->helpers[spool->helper_count], NULL, run_helper, spool) == 0)
		spool->helper_count++;
	spool->capacity = (size_t)spool->helper_count * QUEUE_PER_HELPER;
	pthread_mutex_unlock(&spool->lock);
	return spool;
}

static int check(const struct spool *spool, struct error *err)
{
	errno = spool->failure;
	return errno ? fail_errno(err, "write a compressed block") : 0;
}

int spool_add(struct spool *spool, void *data, size_t size, struct spooled_block *block,
	      struct error *err)
{
	struct task task = { data, size, block };

	pthread_mutex_lock(&spool->lock);

	bool queued = spool->queued < spool->capacity;

	if (queued)
		spool->queue[spool->queued++] = task;
	pthread_mutex_unlock(&spool->lock);
	/* If the helpers are all busy, compress the block here instead of waiting. */
	if (queued)
		pthread_cond_signal(&spool->changed);
	else
		store(spool, task);
	return check(spool, err);
}

int spool_add_stored(struct spool *spool, const void *data, uint32_t size_and_flag,
		     struct spooled_block *block, struct error *err)
{
	append(spool, data, size_and_flag, block);
	return check(spool, err);
}

int spool_finish(struct spool *spool, struct error *err)
{
	pthread_mutex_lock(&spool->lock);
	spool->capacity = 0;
	pthread_cond_broadcast(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	while (spool->helper_count)
		pthread_join(spool->helpers[--spool->helper_count], NULL);
	return check(spool, err);
}

int spool_read(const struct spool *spool, const struct spooled_block *block, void *data,
	       struct error *err)
{
	if (read_all_at(spool->fd, data, SQFS_ON_DISK_BLOCK_SIZE(block->size_and_flag),
			block->where) < 0)
		return fail_errno(err, "read back a compressed block");
	return 0;
}
