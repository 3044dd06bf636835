#include "images/build/copy.h"

#include <limits.h>
#include <time.h>

#include "images/build/archive_links.h"
#include "images/io/progress.h"
#include "images/layers/tar.h"
#include "images/sources/inodes.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

struct copying {
	struct entry_sink archive_sink; /* takes the entries of a tar that is being unpacked */
	const struct copy *copy;
	struct entry_sink *sink;
	struct file_tree *tree;
	struct hard_links links;
	const char *destination; /* without links */
	bool has_directory;	 /* the destination is a directory by now */
	json_t *archive_links;	 /* the target of each symbolic link in the tar so far */
	char from[PATH_MAX], to[PATH_MAX];
};

/* A "/./" in the pattern marks where the kept part of a path starts. */
static const char *kept_part(const char *pattern, const char *path)
{
	const char *mark = strstr(pattern, "/./");
	const char *dropped =
		path_normal("/", mark ? text_span(pattern, (size_t)(mark - pattern)) : "");

	for (const char *c = dropped; *c && *path; c++)
		if (*c == '/' && c[1])
			path = strchrnul(path + 1, '/');
	return path + strspn(path, "/");
}

int copy_add_sources(struct copy *copy, struct file_tree *tree, const char *pattern,
		     bool may_unpack, struct error *err)
{
	bool has_wildcards = strpbrk(pattern, "*?[");
	struct words paths = has_wildcards ? file_tree_glob(tree, pattern) : (struct words){ 0 };
	struct stat status;

	if (!paths.count && file_tree_stat(tree, path_normal("/", pattern), &status) == 0)
		list_add(&paths, path_normal("/", pattern));
	else if (!has_wildcards)
		return error_set_errno(err, "%s in %s", pattern, tree->name),
		       fail_advice(err, "if the context has it, .dockerignore excludes it; "
					"otherwise check the path");
	list_each (path, &paths)
		list_add(&copy->sources,
			 { tree, *path, may_unpack,
			   copy->keeps_parents ? kept_part(pattern, *path) : NULL });
	return 0;
}

static int fail_to_read(const struct copying *self, struct error *err)
{
	return fail_errno(err, "read /%s in %s", self->from, self->tree->name);
}

static int emit(struct copying *self, struct layer_entry *entry, struct stream *contents,
		struct error *err)
{
	const struct copy *copy = self->copy;

	if (copy->owner) {
		entry->attributes.uid = copy->owner->uid;
		entry->attributes.gid = copy->owner->gid;
	}
	if (copy->mode >= 0 && entry->attributes.kind != ENTRY_SYMLINK)
		entry->attributes.mode = (uint16_t)copy->mode;
	return self->sink->take(self->sink, entry, contents, err);
}

static mode_t type_in_image(const struct copying *self, const char *path)
{
	struct stat status;

	if (!self->copy->image)
		return *path ? 0 : S_IFDIR;
	return file_tree_stat(self->copy->image, path, &status) < 0 ? 0 : status.st_mode & S_IFMT;
}

static int make_directory(struct copying *self, const char *path, struct error *err)
{
	mode_t type = type_in_image(self, path);
	struct layer_entry entry = {
		path, .attributes = { .kind = ENTRY_DIRECTORY, .mode = 0755, .seconds = time(NULL) }
	};

	if (type)
		return S_ISDIR(type) ? 0
				     : fail(err,
					    "/%s is a file in the image, where a directory is "
					    "needed; remove it first, or choose another path",
					    path);
	if (self->copy->owner)
		entry_set_owner(&entry, *self->copy->owner);
	if (make_directory(self, path_parent(format("/%s", path)) + 1, err) < 0)
		return -1;
	return self->sink->take(self->sink, &entry, NULL, err);
}

static int make_destination(struct copying *self, struct error *err)
{
	bool is_there = self->has_directory;

	self->has_directory = true;
	return is_there ? 0 : make_directory(self, self->destination, err);
}

/*
 * A directory replaces a link, but an image would not survive that for a link such as /bin or
 * /var/run. The copy goes through those.
 */
static bool is_link_to_system_directory(const struct copying *self, const char *path)
{
	struct file_tree *image = self->copy->image;
	char target[PATH_MAX];
	struct stat status;

	return image && image->stat(image, path, &status, target) == 0 && S_ISLNK(status.st_mode) &&
	       S_ISDIR(type_in_image(self, path)) &&
	       text_matches(file_tree_resolve(image, path), "usr/* run run/*");
}

static int copy_contents(struct copying *self, unsigned depth, struct error *err);

static int copy_entry(struct copying *self, unsigned depth, struct error *err)
{
	char target[PATH_MAX];
	struct stat status;

	if (self->tree->stat(self->tree, self->from, &status, target) < 0)
		return errno == ENOENT ? 0 : fail_to_read(self, err);
	if (S_ISSOCK(status.st_mode))
		return 0;

	struct layer_entry entry = entry_from_status(&self->links, self->to, &status);
	bool is_file = entry.attributes.kind == ENTRY_FILE;
	auto_stream struct stream *contents =
		is_file ? self->tree->open(self->tree, self->from, entry.attributes.size) : NULL;

	if (is_file && !contents)
		return fail_to_read(self, err);
	if (is_file)
		contents = stream_with_progress(contents);
	entry_set_owner(&entry, squashfs_owner(&status));
	entry.target = S_ISLNK(status.st_mode) ? target : entry.target;
	if (!(S_ISDIR(status.st_mode) && is_link_to_system_directory(self, self->to)) &&
	    emit(self, &entry, contents, err) < 0)
		return -1;
	return S_ISDIR(status.st_mode) ? copy_contents(self, depth + 1, err) : 0;
}

static int append_name(char *path, char *end, const char *name, unsigned depth, struct error *err)
{
	return path_step_down(path, end, name, end == path ? 0 : depth + 1, err);
}

static int copy_contents(struct copying *self, unsigned depth, struct error *err)
{
	char *from_end = strchr(self->from, 0), *to_end = strchr(self->to, 0);
	struct words names;

	if (self->tree->list(self->tree, self->from, &names) < 0)
		return fail_to_read(self, err);
	list_each (name, &names)
		if (append_name(self->from, from_end, *name, depth, err) < 0 ||
		    append_name(self->to, to_end, *name, depth, err) < 0 ||
		    copy_entry(self, depth, err) < 0)
			return -1;
	return 0;
}

static int below_destination(const struct copying *self, const char *name, char *path,
			     struct error *err)
{
	return append_name(path, stpcpy(path, self->destination), name, 0, err);
}

static int take_archived(struct entry_sink *sink, struct layer_entry *entry,
			 struct stream *contents, struct error *err)
{
	struct copying *self = (struct copying *)sink;
	struct layer_entry moved = *entry;
	char target[PATH_MAX];

	if (!*entry->path)
		return 0;

	const char *path = archive_links_follow(self->archive_links, entry);

	if (!path)
		return fail_errno(err, "follow the links in %s", entry->path);
	if (below_destination(self, path, self->to, err) < 0 ||
	    (entry->attributes.kind == ENTRY_HARD_LINK &&
	     below_destination(self, entry->target, target, err) < 0))
		return -1;
	moved.path = self->to;
	moved.target = entry->attributes.kind == ENTRY_HARD_LINK ? target : entry->target;
	if (entry->attributes.kind == ENTRY_DIRECTORY &&
	    is_link_to_system_directory(self, self->to))
		return 0;
	return emit(self, &moved, contents, err);
}

static int read_archive(struct copying *self, const struct stat *status, struct entry_sink *sink,
			struct error *err)
{
	struct stream *file = self->tree->open(self->tree, self->from, (uint64_t)status->st_size);

	return file ? tar_read_layer(file, TAR_ROOT, NULL, sink, err) : fail_to_read(self, err);
}

static int stop_at_entry(struct entry_sink *sink, struct layer_entry *entry,
			 struct stream *contents, struct error *err)
{
	(void)entry, (void)contents;
	sink->take = NULL;
	return fail(err, "it is a tar");
}

static bool is_archive(struct copying *self, const struct stat *status)
{
	struct entry_sink probe = { stop_at_entry };
	struct error ignored;

	read_archive(self, status, &probe, &ignored);
	return !probe.take;
}

static int copy_file(struct copying *self, const char *name, struct error *err)
{
	const struct copy *copy = self->copy;

	if (self->has_directory || ends_with(copy->destination, "/")) {
		if (make_destination(self, err) < 0 ||
		    below_destination(self, name, self->to, err) < 0)
			return -1;
	} else if (make_directory(self, path_parent(format("/%s", self->to)) + 1, err) < 0) {
		return -1;
	}
	return copy_entry(self, 0, err);
}

/* Recreates the directories of the kept path, and copies its last component. */
static int copy_with_parents(struct copying *self, const struct copy_source *source,
			     struct error *err)
{
	const char *path =
		text_span(source->path, strlen(source->path) - strlen(source->kept_path));
	const char *top = file_tree_resolve(source->tree, path);
	struct words names = text_split(source->kept_path, '/');
	struct stat status;
	char target[PATH_MAX];

	if (!top)
		return fail_errno(err, "follow %s in %s", path, source->tree->name);
	self->tree = file_tree_filtered(source->tree, top, &self->copy->exclusions);
	stpcpy(self->to, self->destination);
	snprintf(self->from, sizeof self->from, "%s", top);
	if (make_destination(self, err) < 0)
		return -1;
	list_each (name, &names) {
		if (append_name(self->from, strchr(self->from, 0), *name, 0, err) < 0 ||
		    append_name(self->to, strchr(self->to, 0), *name, 0, err) < 0)
			return -1;
		if (!name[1])
			break;

		const char *real = file_tree_resolve(self->tree, self->from);

		if (!real || self->tree->stat(self->tree, real, &status, target) < 0)
			return errno == ENOENT ? 0 : fail_to_read(self, err);
		snprintf(self->from, sizeof self->from, "%s", real);

		struct layer_entry entry = entry_from_status(&self->links, self->to, &status);

		entry_set_owner(&entry, squashfs_owner(&status));
		if (!type_in_image(self, self->to) && emit(self, &entry, NULL, err) < 0)
			return -1;
	}
	return copy_entry(self, 0, err);
}

static int copy_source(struct copying *self, const struct copy_source *source, struct error *err)
{
	const char *real = file_tree_resolve(source->tree, source->path);
	struct stat status;

	self->tree = source->tree;
	if (!real || file_tree_stat(source->tree, real, &status) < 0)
		return error_set_errno(err, "follow %s in %s", source->path, source->tree->name),
		       fail_advice(err, "a link that is copied by name must lead to a file there");
	snprintf(self->from, sizeof self->from, "%s", real);
	stpcpy(self->to, self->destination);
	if (S_ISDIR(status.st_mode)) {
		self->tree = file_tree_filtered(source->tree, real, &self->copy->exclusions);
		return make_destination(self, err) < 0 ? -1 : copy_contents(self, 0, err);
	}
	if (ignore_excludes(&self->copy->exclusions, path_name(source->path)))
		return 0;
	if (!source->may_unpack || !S_ISREG(status.st_mode) || !is_archive(self, &status))
		return copy_file(self, path_name(source->path), err);
	if (make_destination(self, err) < 0)
		return -1;
	self->archive_links = json_permanent(json_object());
	return read_archive(self, &status, &self->archive_sink, err) < 0
		       ? fail_within(err, "unpack %s", source->path + 1)
		       : 0;
}

static int read_copy(const struct layer *layer, struct entry_sink *sink, struct error *err)
{
	const struct copy *copy = layer->context;
	struct copying self = { { take_archived },
				copy,
				sink,
				.destination =
					copy->image
						? file_tree_resolve(copy->image, copy->destination)
						: path_normal("/", copy->destination) + 1 };
	int result = 0;

	if (self.destination && strlen(self.destination) >= PATH_MAX)
		self.destination = (errno = ENAMETOOLONG, NULL);
	if (!self.destination)
		return fail_errno(err, "find %.200s in the image", copy->destination);
	self.has_directory = S_ISDIR(type_in_image(&self, self.destination));
	if (!copy->sources.count)
		return make_destination(&self, err);
	list_each (source, &copy->sources) {
		bool has_parents = source->kept_path && *source->kept_path;

		if (result == 0)
			result =
				(has_parents ? copy_with_parents : copy_source)(&self, source, err);
		hard_links_free(&self.links);
		self.links = (struct hard_links){ 0 };
	}
	return result;
}

struct layer copy_layer(const struct copy *copy)
{
	return (struct layer){ .id = "copy", .read = read_copy, .context = copy };
}
