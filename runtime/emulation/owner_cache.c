#include "runtime/emulation/owner_cache.h"

#include <pthread.h>
#include <time.h>

#include "runtime/base/text.h"

enum { SLOTS = 1 << 14 };
/* Two changes in quick succession can give the same ctime, which may count in whole seconds. */
enum { SETTLED_SECONDS = 2 };

struct key {
	uint64_t inode, seconds, nanoseconds;
	uint32_t system_major, system_minor;
};

static struct slot {
	struct key key;
	struct owner owner;
} * slots;
static pthread_mutex_t slots_lock = PTHREAD_MUTEX_INITIALIZER;

/* Call this with the lock held. */
static struct slot *slot_for(const struct key *key)
{
	if (!slots)
		slots = allocate(SLOTS * sizeof *slots);
	return &slots[bytes_hash(key, sizeof *key, 0) % SLOTS];
}

static bool recall(const struct key *key, struct owner *owner)
{
	pthread_mutex_lock(&slots_lock);

	const struct slot slot = *slot_for(key);

	pthread_mutex_unlock(&slots_lock);
	*owner = slot.owner;
	return memcmp(&slot.key, key, sizeof *key) == 0;
}

static void remember(const struct key *key, const struct owner *owner)
{
	pthread_mutex_lock(&slots_lock);
	*slot_for(key) = (struct slot){ *key, *owner };
	pthread_mutex_unlock(&slots_lock);
}

struct owner owner_cache_read(const struct file *file)
{
	const struct cached_status *status = &file->status;
	const struct key key = { status->inode, (uint64_t)status->changed.seconds,
				 status->changed.nanoseconds, status->system_major,
				 status->system_minor };
	bool is_cacheable = owner_is_in_own_attribute(status->mode) &&
			    status->changed.seconds < time(NULL) - SETTLED_SECONDS;
	struct owner owner;

	if (is_cacheable && recall(&key, &owner))
		return owner;
	owner_read(file->directory, file->name, &(struct stat){ .st_mode = status->mode }, &owner);
	if (is_cacheable)
		remember(&key, &owner);
	return owner;
}
