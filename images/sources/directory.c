#include "images/sources/directory.h"

#include <limits.h>

#include "images/io/progress.h"
#include "images/sif/scripts.h"
#include "images/sources/inodes.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

struct walk {
	struct entry_sink *sink;
	struct hard_links links;
	char path[PATH_MAX];
};

static int emit_entry(void *context, int directory, const char *name, unsigned depth,
		      struct error *err)
{
	struct walk *walk = context;
	struct stat status;

	if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_errno(err, "read %s", walk->path);

	struct layer_entry entry = entry_from_status(&walk->links, walk->path, &status);
	bool is_file = entry.attributes.kind == ENTRY_FILE,
	     has_contents = is_file || S_ISDIR(status.st_mode);
	auto_close int fd =
		has_contents ? openat(directory, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : -1;

	if ((has_contents && fd < 0) ||
	    (S_ISLNK(status.st_mode) && !(entry.target = path_link(directory, name))))
		return fail_errno(err, "read %s", walk->path);

	auto_stream struct stream *contents =
		is_file ? stream_with_progress(stream_from_file(fd, 0, entry.attributes.size))
			: NULL;

	if (walk->sink->take(walk->sink, &entry, contents, err) < 0)
		return -1;
	return S_ISDIR(status.st_mode)
		       ? inodes_walk(fd, walk->path, depth + 1, emit_entry, walk, err)
		       : 0;
}

static int read_directory(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	const struct source *source = layer->context;
	struct walk walk = { .sink = sink };
	int result = inodes_walk(source->file, walk.path, 0, emit_entry, &walk, err);

	hard_links_free(&walk.links);
	return result;
}

/* An image built from scratch may hold nothing but one program. */
static bool looks_like_root(int directory)
{
	struct words names;

	directory_names(directory, ".", &names);
	list_each (name, &names)
		if (text_matches(*name, "bin sbin usr lib etc opt app nix .singularity.d") ||
		    (!is_directory(directory, *name) && faccessat(directory, *name, X_OK, 0) == 0))
			return true;
	return false;
}

int directory_source_open(struct source *source, struct error *err)
{
	if ((source->file = open(source->name->path, O_LIST)) < 0)
		return fail_errno(err, "open it");
	if (!source->name->is_root && !looks_like_root(source->file))
		return fail(err,
			    "this directory is neither an OCI layout nor a root file system: it "
			    "has no index.json, and no bin or usr");
	scripts_describe_directory(source->file, &source->record);
	list_add(&source->layers, { "directory", 0, read_directory, source });
	return 0;
}
