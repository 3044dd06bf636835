#include "images/squashfs/block_cache.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

#include "runtime/base/memory.h"

enum { TABLE_BITS = 12 };

struct slot {
	struct block block;
	struct block_cache *cache;
	struct block_key key;
	unsigned users;
	bool loading;
	int failure;
	struct slot *collision;
	TAILQ_ENTRY(slot) idle;
};

struct block_cache {
	pthread_mutex_t lock;
	pthread_cond_t loaded;
	size_t budget, used;
	TAILQ_HEAD(, slot) idle; /* least recently used first */
	struct slot *table[1 << TABLE_BITS];
};

struct block_cache *block_cache_new(size_t budget)
{
	struct block_cache *cache = allocate_permanent(sizeof *cache);

	pthread_mutex_init(&cache->lock, NULL);
	pthread_cond_init(&cache->loaded, NULL);
	TAILQ_INIT(&cache->idle);
	cache->budget = budget;
	return cache;
}

static struct slot **link_to(struct block_cache *cache, struct block_key key)
{
	struct slot **link = &cache->table[key.where * 0x9e3779b97f4a7c15 >> (64 - TABLE_BITS)];

	while (*link && ((*link)->key.where != key.where || (*link)->key.variant != key.variant))
		link = &(*link)->collision;
	return link;
}

static void drop(struct block_cache *cache, struct slot *slot)
{
	*link_to(cache, slot->key) = slot->collision;
	cache->used -= sizeof *slot + slot->block.size;
	free(slot->block.data);
	free(slot);
}

void block_release(const struct block *block)
{
	struct slot *slot = (struct slot *)block;
	struct block_cache *cache = slot->cache;

	pthread_mutex_lock(&cache->lock);
	/* A failure is not cached, because an NFS server may come back. */
	if (--slot->users == 0 && slot->failure)
		drop(cache, slot);
	else if (slot->users == 0)
		TAILQ_INSERT_TAIL(&cache->idle, slot, idle);
	for (struct slot *next = TAILQ_FIRST(&cache->idle); next && cache->used > cache->budget;) {
		struct slot *oldest = next;

		next = TAILQ_NEXT(oldest, idle);
		TAILQ_REMOVE(&cache->idle, oldest, idle);
		drop(cache, oldest);
	}
	pthread_mutex_unlock(&cache->lock);
}

const struct block *block_get(struct block_cache *cache, struct block_key key,
			      int (*load)(void *context, struct block *), void *context)
{
	pthread_mutex_lock(&cache->lock);

	struct slot **link = link_to(cache, key), *slot = *link;

	if (slot) {
		if (slot->users++ == 0)
			TAILQ_REMOVE(&cache->idle, slot, idle);
		while (slot->loading)
			pthread_cond_wait(&cache->loaded, &cache->lock);
	} else {
		slot = *link = allocate(sizeof *slot);
		*slot = (struct slot){ .cache = cache, .key = key, .users = 1, .loading = true };
		pthread_mutex_unlock(&cache->lock);
		slot->failure = load(context, &slot->block) < 0 ? errno : 0;
		pthread_mutex_lock(&cache->lock);
		slot->loading = false;
		cache->used += sizeof *slot + slot->block.size;
		pthread_cond_broadcast(&cache->loaded);
	}
	pthread_mutex_unlock(&cache->lock);

	int failure = slot->failure;

	if (!failure)
		return &slot->block;
	block_release(&slot->block);
	return errno = failure, NULL;
}
