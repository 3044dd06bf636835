#include "runtime/root/skeleton.h"

#include "runtime/base/owner.h"
#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/workspace_layout.h"
#include "runtime/root/accounts.h"
#include "runtime/root/bind_entries.h"

/* A large cluster's /etc/hosts runs to megabytes. */
#define COPIED_FILE_MAX (64 * MIB)

struct image_and_skeleton {
	int image, skeleton;
	mode_t new_mode; /* the mode for directories that the image lacks */
	bool has_owners; /* see owner.h */
};

/* Before Linux 6.6 a tmpfs cannot record the owner, and the directory then seems to be root's. */
static void copy_owner(const struct image_and_skeleton *layers, const char *path,
		       const struct stat *original)
{
	struct owner owner;

	if (layers->has_owners && owner_read(layers->image, path + 1, original, &owner))
		owner_write(layers->skeleton, path + 1, original->st_mode, &owner);
}

/*
 * Paths here are absolute and free of links. The top layer decides a directory's mode, so the
 * skeleton copies the image's mode, and likewise its owner.
 */
static int make_directory(const struct image_and_skeleton *layers, const char *path)
{
	struct stat original;

	if (equal(path, "/") || is_directory(layers->skeleton, path + 1))
		return 0;
	if (make_directory(layers, path_parent(path)) < 0)
		return -1;
	if (root_stat(layers->image, path, &original) < 0)
		return mkdirat(layers->skeleton, path + 1, layers->new_mode);
	if (!S_ISDIR(original.st_mode))
		return errno = ENOTDIR, -1;
	if (mkdirat(layers->skeleton, path + 1, original.st_mode & ALLPERMS) < 0)
		return -1;
	copy_owner(layers, path, &original);
	return 0;
}

static int make_file(const struct image_and_skeleton *layers, const char *path,
		     const struct bytes *contents)
{
	if (make_directory(layers, path_parent(path)) < 0)
		return -1;
	return file_write(layers->skeleton, path + 1, contents->data, contents->size, 0644);
}

static int make_mount_point(const struct image_and_skeleton *layers,
			    const struct placement *placement)
{
	bool is_file = placement->mount->is_file;
	struct stat original;

	if (root_stat(layers->image, placement->path, &original) < 0)
		return is_file ? make_file(layers, placement->path, &(struct bytes){ 0 })
			       : make_directory(layers, placement->path);
	if (S_ISDIR(original.st_mode) == is_file)
		return errno = is_file ? EISDIR : ENOTDIR, -1;
	return 0;
}

static int create_target(const struct image_and_skeleton *layers, const struct placement *placement)
{
	const struct mount *mount = placement->mount;
	struct bytes contents;

	if (mount->kind == MOUNT_LINK) {
		if (make_directory(layers, path_parent(placement->path)) < 0)
			return -1;
		return symlinkat(mount->source, layers->skeleton, placement->path + 1);
	}
	if (mount->kind == MOUNT_DIRECTORY)
		return make_directory(layers, placement->path) < 0
			       ? -1
			       : fchmodat(layers->skeleton, placement->path + 1, S_IRWXU, 0);
	if (mount->kind == MOUNT_FILE) {
		contents = mount_contents(mount, layers->image);
		if (make_file(layers, placement->path, &contents) < 0)
			return -1;
		return mount->mode ? fchmodat(layers->skeleton, placement->path + 1, mount->mode, 0)
				   : 0;
	}
	if (mount->kind != MOUNT_COPY)
		return make_mount_point(layers, placement);
	if (file_read(AT_FDCWD, mount->source, COPIED_FILE_MAX, &contents) < 0)
		return 0;

	struct image_and_skeleton for_copy = *layers;

	if (mount->writable_parents)
		for_copy.new_mode = 0755;
	return make_file(&for_copy, placement->path, &contents);
}

static int make_account_files(const struct image_and_skeleton *layers,
			      const struct identity *identity)
{
	const char *etc = root_resolve(layers->image, "/etc");
	struct bytes passwd = accounts_passwd(layers->image, identity);
	struct bytes group = accounts_group(layers->image, identity);

	if (!etc || make_file(layers, path_join(etc, "passwd"), &passwd) < 0)
		return -1;
	return make_file(layers, path_join(etc, "group"), &group);
}

int skeleton_build(const struct plan *plan, const struct placements *placements, int image,
		   int skeleton, struct error *err)
{
	const struct image_and_skeleton layers = { image, skeleton, PLACEHOLDER_MODE,
						   plan->identity.as_root };

	/*
	 * Every image has an account for root, and a job that runs as root may want to add users.
	 */
	if (!plan->identity.as_root && make_account_files(&layers, &plan->identity) < 0)
		return fail_errno(err, "add your account to /etc in the image");
	list_each (placement, placements) {
		const struct mount *mount = placement->mount;

		if (placement->nested || create_target(&layers, placement) == 0)
			continue;
		error_set_errno(err, "make %s in the image, for %s", mount->target,
				origin_text(mount->origin));
		if (err->number == ENOTDIR || err->number == EISDIR)
			return fail_advice(err, "a file goes only on a file and a directory on a "
						"directory, so choose another destination");
		return -1;
	}
	return 0;
}

int skeleton_bind_image(int image, int skeleton, struct error *err)
{
	if (bind_entries(&(struct entry_binding){ .merges = true }, image, skeleton, "/") < 0)
		return fail_errno(err, "bind the image's files, in place of an overlay");
	return 0;
}
