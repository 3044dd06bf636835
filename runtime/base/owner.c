#include "runtime/base/owner.h"

#include <errno.h>
#include <pthread.h>
#include <sys/xattr.h>

#include "runtime/base/owner_table.h"
#include "runtime/base/text.h"

/* On ext4, all the attributes of a file share one block of 4 KiB. */
enum { EXCEPTIONS_MAX = 200 };

struct exception {
	uint64_t name_hash;
	uint32_t uid, gid;
};

struct exceptions {
	struct exception items[EXCEPTIONS_MAX];
	size_t count;
};

static ssize_t get(int directory, const char *name, const char *attribute, void *value, size_t size)
{
	const struct attribute_path path = attribute_path(directory, name);
	ssize_t got = (*name ? lgetxattr : getxattr)(path.text, attribute, value, size);

	/* The kernel checks a file's mode before it finds that there are no attributes. */
	return got < 0 && (errno == ENOTSUP || errno == EACCES)
		       ? owner_table_get(directory, name, attribute, value, size)
		       : got;
}

/* Only a file that may be written to takes an attribute. */
static int set_ignoring_mode(const char *path, const char *attribute, const void *value,
			     size_t size)
{
	struct stat status;

	if (stat(path, &status) < 0 || chmod(path, status.st_mode | S_IWUSR) < 0)
		return errno = EACCES, -1;

	int result = setxattr(path, attribute, value, size, 0), number = errno;

	return chmod(path, status.st_mode) < 0 ? -1 : (errno = number, result);
}

static int set(int directory, const char *name, const char *attribute, const void *value,
	       size_t size)
{
	const struct attribute_path path = attribute_path(directory, name);

	if ((*name ? lsetxattr : setxattr)(path.text, attribute, value, size, 0) == 0 ||
	    (errno == EACCES && set_ignoring_mode(path.text, attribute, value, size) == 0))
		return 0;
	return errno == ENOTSUP ? owner_table_set(directory, name, attribute, value, size) : -1;
}

static bool read_attribute(int directory, const char *name, struct owner *owner)
{
	if (get(directory, name, OWNER_ATTRIBUTE, owner, sizeof *owner) == sizeof *owner)
		return true;
	*owner = (struct owner){ 0 };
	return false;
}

/* Reads all of the directory's exceptions, and returns the one for name, or NULL. */
static struct exception *find_exception(int directory, const char *name, struct exceptions *all)
{
	ssize_t size =
		get(directory, "", OWNER_EXCEPTIONS_ATTRIBUTE, all->items, sizeof all->items);
	uint64_t hash = text_hash(name, 0);

	all->count = size < 0 ? 0 : (size_t)size / sizeof *all->items;
	for (size_t i = 0; i < all->count; i++)
		if (all->items[i].name_hash == hash)
			return &all->items[i];
	return NULL;
}

bool owner_read(int directory, const char *name, const struct stat *status, struct owner *owner)
{
	if (owner_is_in_own_attribute(status->st_mode) || !*name)
		return read_attribute(directory, name, owner);

	struct exceptions all;
	const struct exception *exception = find_exception(directory, name, &all);

	if (!exception)
		return read_attribute(directory, "", owner);
	*owner = (struct owner){ .uid = exception->uid, .gid = exception->gid };
	return true;
}

static void remove_exception(struct exceptions *all, struct exception *exception)
{
	all->count--;
	memmove(exception, exception + 1,
		(size_t)(all->items + all->count - exception) * sizeof *exception);
}

static int write_exception(int directory, const char *name, const struct owner *owner)
{
	struct exceptions all;
	struct exception *old = find_exception(directory, name, &all);
	struct owner usual;

	read_attribute(directory, "", &usual);

	bool is_usual = owner->uid == usual.uid && owner->gid == usual.gid;

	if (is_usual && !old)
		return 0;
	if (old || all.count == EXCEPTIONS_MAX)
		remove_exception(&all, old ? old : all.items);
	if (!is_usual)
		all.items[all.count++] =
			(struct exception){ text_hash(name, 0), owner->uid, owner->gid };
	return set(directory, "", OWNER_EXCEPTIONS_ATTRIBUTE, all.items,
		   all.count * sizeof *all.items);
}

int owner_write(int directory, const char *name, mode_t mode, const struct owner *owner)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	if (owner_is_in_own_attribute(mode) || !*name)
		return set(directory, name, OWNER_ATTRIBUTE, owner, sizeof *owner);
	pthread_mutex_lock(&lock);

	int result = write_exception(directory, name, owner);

	pthread_mutex_unlock(&lock);
	return result;
}

int owner_copy_exceptions(int from_directory, const char *from, int to_directory, const char *to)
{
	struct exception items[EXCEPTIONS_MAX];
	ssize_t size = get(from_directory, from, OWNER_EXCEPTIONS_ATTRIBUTE, items, sizeof items);

	return size > 0 ? set(to_directory, to, OWNER_EXCEPTIONS_ATTRIBUTE, items, (size_t)size)
			: 0;
}

static bool has_user_attributes(const char *path)
{
	return getxattr(path, OWNER_ATTRIBUTE, NULL, 0) >= 0 || errno != ENOTSUP;
}

bool owner_can_be_recorded(int directory)
{
	const struct attribute_path path = attribute_path(directory, "");

	return has_user_attributes(path.text);
}

bool owners_are_kept_at(const char *path)
{
	return has_user_attributes(path) || owner_table_covers(path);
}
