#include "images/caching/file_copies.h"

#include "images/index/copies.h"
#include "runtime/base/file.h"
#include "runtime/base/scope.h"

/* In a directory such as /tmp, anybody could have taken the shared cache's name. */
bool shared_cache_is_trusted(int directory)
{
	struct stat parent, place;

	return fstatat(directory, "..", &parent, 0) == 0 && fstat(directory, &place) == 0 &&
	       !(place.st_mode & S_IWOTH) &&
	       (!(parent.st_mode & S_IWOTH) || place.st_uid == 0 || place.st_uid == geteuid());
}

static bool is_trusted(int directory, int fd)
{
	struct stat status;

	return shared_cache_is_trusted(directory) && fstat(fd, &status) == 0 &&
	       S_ISREG(status.st_mode) && !(status.st_mode & S_IWOTH);
}

int shared_copy_open(const char *shared_cache, const char *identity)
{
	auto_close int directory =
		shared_cache ? open(shared_cache, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
	auto_close int fd = directory < 0 ? -1
					  : openat(directory, copy_name_of_file(identity),
						   O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);

	return fd >= 0 && is_trusted(directory, fd) ? take_fd(&fd) : -1;
}

int own_copy_open(const char *cache, const char *identity)
{
	struct cache opened = { .fd = -1 };
	struct error ignored;
	auto_close int top = !cache || cache_open(cache, &opened, &ignored) < 0 ? -1 : opened.fd;
	auto_close int copy = top < 0 ? -1 : copy_open(&opened, copy_name_of_file(identity));
	/* A copy without a size has been given no room. */
	int fd = copy < 0 || !copy_read_number(copy, COPY_SIZE)
			 ? -1
			 : openat(copy, COPY_DATA, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd >= 0)
		take_fd(&copy);
	return fd;
}

struct file_copy file_copy_find(const struct image_request *request, int fd, const char *identity)
{
	struct stat status;

	if (!identity || fstat(fd, &status) < 0)
		return (struct file_copy){ 0 };

	int shared = shared_copy_open(request->shared_cache, identity);
	int found = shared >= 0 ? shared : own_copy_open(request->cache, identity);

	return (struct file_copy){ found < 0 ? NULL
					     : local_copy_new(found, (uint64_t)status.st_size),
				   found >= 0 && shared < 0 };
}

static struct local_copy *find_pages(const void *request, int fd)
{
	return file_copy_find(request, fd, file_identity(fd)).pages;
}

struct copy_finder file_copy_finder(const struct image_request *request)
{
	return (struct copy_finder){ find_pages, request };
}
