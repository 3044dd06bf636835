#include "images/index/places.h"

#include "images/index/digest_hex.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/private.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

const char *cache_part_name(int version)
{
	/* One cache per group, because an overlay cannot copy up a file with an unmapped group. */
	return format("v%d-g%u", version, getegid());
}

int cache_open(const char *path, struct cache *cache, struct error *err)
{
	const char *part = cache_part_name(CACHE_VERSION);
	auto_close int top = private_directory_open(path, err);

	*cache = (struct cache){ path_join(path, part), -1 };
	if (top >= 0)
		cache->fd = private_directory_open(cache->path, err);
	if (cache->fd >= 0)
		return 0;
	error_prepend(err, "the cache");
	return fail_advice(err, "set BERTH_CACHE to a directory of your own on a local disk");
}

const char *cache_tree_path(const char *digest)
{
	return format("trees/%s", digest_hex(digest));
}

const char *tree_boot_stamp(void)
{
	char id[64];

	file_read_head(AT_FDCWD, "/proc/sys/kernel/random/boot_id", id, sizeof id);
	return format("boot-%s", text_trimmed(id));
}

int tree_make_marker(int tree)
{
	if (mknodat(tree, TREE_MARKER, S_IFREG | 0600, 0) < 0)
		return -1;
	return utimensat(tree, TREE_MARKER, (struct timespec[2]){ 0 }, 0);
}

int tree_stamp(int tree)
{
	return file_write(tree, tree_boot_stamp(), "", 0, 0600);
}

bool tree_is_current(int tree)
{
	return file_exists(tree, TREE_MARKER) && file_exists(tree, tree_boot_stamp());
}

const char *library_sif_path(const char *library, const char *digest)
{
	return path_join(library, format("images/%s.sif", digest_hex(digest)));
}

const char *library_record_path(const char *library, const char *digest)
{
	return path_join(library, format("images/%s.json", digest_hex(digest)));
}

const char *library_part_path(const char *library, const char *name)
{
	return format("%s/" LIBRARY_PARTS "/%s.sif", library, name);
}

const char *library_file_digest(const char *path)
{
	const char *digest = format("sha256:%s", text_before(path_name(path), "."));

	return digest_hex(digest) ? digest : NULL;
}

bool path_is_in_library(const char *path)
{
	const char *real = path_real(path);

	return real && text_matches(real, "*/images/*.sif */" LIBRARY_PARTS "/*.sif") &&
	       library_file_digest(real);
}
