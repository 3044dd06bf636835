#include "runtime/emulation/credentials.h"

#include <errno.h>
#include <linux/capability.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>

#define BIT(capability) (1ULL << (capability))

/* These are the capabilities that root really keeps, and those whose calls are emulated. */
#define ROOT_CAPABILITIES                                                                          \
	(BIT(CAP_CHOWN) | BIT(CAP_DAC_OVERRIDE) | BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_FOWNER) |     \
	 BIT(CAP_FSETID) | BIT(CAP_SETFCAP) | BIT(CAP_SYS_CHROOT) | BIT(CAP_KILL) |                \
	 BIT(CAP_SETUID) | BIT(CAP_SETGID) | BIT(CAP_SETPCAP) | BIT(CAP_MKNOD))

static const struct credentials root = {
	.capabilities = { .effective = ROOT_CAPABILITIES, .permitted = ROOT_CAPABILITIES },
	.groups = (const uint32_t[]){ 0 },
	.group_count = 1,
};

/* The number of a set is its index plus 1, and root's is 0. */
static struct LIST_OF(struct credentials) table;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

/* The limit holds the complement of this, so that root's limit is the usual RLIM_INFINITY. */
struct tag {
	uint32_t number, effective_uid;
};

static struct tag read_tag(pid_t thread)
{
	struct rlimit limit;

	if (prlimit(thread, RLIMIT_LOCKS, NULL, &limit) < 0)
		return (struct tag){ 0 };
	return (struct tag){ (uint32_t)~limit.rlim_cur, (uint32_t)(~limit.rlim_cur >> 32) };
}

static int write_tag(pid_t thread, struct tag tag)
{
	struct rlimit limit = { ~((rlim_t)tag.effective_uid << 32 | tag.number), RLIM_INFINITY };

	return prlimit(thread, RLIMIT_LOCKS, &limit, NULL);
}

struct credentials credentials_of_user(const struct image_user *user)
{
	struct credentials credentials = root;

	credentials.user.real = credentials.user.effective = user->uid;
	credentials.group.real = credentials.group.effective = user->gid;
	if (user->groups.count) {
		credentials.groups = user->groups.items;
		credentials.group_count = user->groups.count;
	}
	credentials_apply_exec(&credentials);
	return credentials;
}

static struct credentials look_up(uint32_t number)
{
	pthread_mutex_lock(&table_lock);

	struct credentials found = number && number <= table.count ? table.items[number - 1] : root;

	pthread_mutex_unlock(&table_lock);
	return found;
}

struct credentials credentials_of(pid_t thread)
{
	return look_up(read_tag(thread).number);
}

struct owner credentials_effective_ids(pid_t process)
{
	struct tag tag = read_tag(process);
	struct credentials known = look_up(tag.number);
	bool is_ours = known.user.effective == tag.effective_uid;

	return (struct owner){ .uid = tag.effective_uid,
			       .gid = is_ours ? known.group.effective : tag.effective_uid };
}

static bool are_equal(const struct credentials *a, const struct credentials *b)
{
	return memcmp(&a->user, &b->user, sizeof a->user) == 0 &&
	       memcmp(&a->group, &b->group, sizeof a->group) == 0 &&
	       memcmp(&a->capabilities, &b->capabilities, sizeof a->capabilities) == 0 &&
	       a->keeps_capabilities == b->keeps_capabilities && a->group_count == b->group_count &&
	       memcmp(a->groups, b->groups, a->group_count * sizeof *a->groups) == 0;
}

static uint32_t find_or_add(const struct credentials *credentials)
{
	if (are_equal(credentials, &root))
		return 0;
	for (size_t number = table.count; number > 0; number--)
		if (are_equal(credentials, &table.items[number - 1]))
			return (uint32_t)number;

	struct credentials copy = *credentials;
	size_t size = copy.group_count * sizeof *copy.groups;

	copy.groups = memcpy(allocate_permanent(size + 1), copy.groups, size);
	list_add(&table, copy);
	return (uint32_t)table.count;
}

long credentials_store(pid_t thread, const struct credentials *credentials)
{
	pthread_mutex_lock(&table_lock);

	struct tag tag = { find_or_add(credentials), credentials->user.effective };

	pthread_mutex_unlock(&table_lock);
	return write_tag(thread, tag) < 0 ? -errno : 0;
}

bool credentials_have_group(const struct credentials *credentials, uint32_t gid)
{
	for (size_t i = 0; i < credentials->group_count; i++)
		if (credentials->groups[i] == gid)
			return true;
	return gid == credentials->group.file;
}

void credentials_apply_exec(struct credentials *credentials)
{
	struct ids *user = &credentials->user, *group = &credentials->group;

	user->saved = user->file = user->effective;
	group->saved = group->file = group->effective;
	credentials->capabilities.permitted = user->real && user->effective ? 0 : ROOT_CAPABILITIES;
	credentials->capabilities.effective = user->effective ? 0 : ROOT_CAPABILITIES;
	credentials->keeps_capabilities = false;
}
