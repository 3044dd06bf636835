#include "launcher/datasets/link_farm.h"

#include <sys/file.h>

#include "images/index/places.h"
#include "runtime/base/clock.h"
#include "runtime/base/directory.h"
#include "runtime/base/file.h"
#include "runtime/base/locked_dir.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

#define FARMS "datasets"
#define WHOLE ".whole"
/* A directory is used only for this long, so that no tmp cleaner has removed links by age. */
#define LIFE_SECONDS (24 * 3600)

/* Jobs lock their directories, so unlocked ones can be removed. That is done only when a new one is
 * made. */
int link_farm_open(const char *cache, uint64_t contents, struct link_farm *farm, struct error *err)
{
	const char *key = format("%jx %ld %s", (uintmax_t)contents,
				 (long)clock_unix() / LIFE_SECONDS, tree_boot_stamp());
	struct cache place;
	struct locked_dir locked_dir;

	if (cache_open(cache, &place, err) < 0)
		return -1;

	auto_close int top = place.fd;
	auto_close int parent =
		make_directories(top, FARMS, 0700) < 0 ? -1 : openat(top, FARMS, O_LIST);

	if (parent < 0 || locked_dir_create_shared(parent, key, &locked_dir) < 0)
		return fail_errno(err, "make a directory in %s/" FARMS, place.path);
	*farm = (struct link_farm){ format("%s/" FARMS "/%s", place.path, locked_dir.name),
				    locked_dir.fd, !file_exists(locked_dir.fd, WHOLE) };
	if (farm->is_new)
		locked_dir_sweep(parent);
	return 0;
}

int link_farm_finish(const struct link_farm *farm, struct error *err)
{
	return file_write(farm->fd, WHOLE, "", 0, 0600) < 0
		       ? fail_errno(err, "write to %s", farm->path)
		       : 0;
}
