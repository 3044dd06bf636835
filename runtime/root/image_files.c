#include "runtime/root/image_files.h"

#include "runtime/base/path.h"
#include "runtime/base/root.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"
#include "runtime/root/accounts.h"
#include "runtime/root/bind.h"
#include "runtime/root/layers.h"
#include "runtime/state/scratch_layout.h"

/* Nearly every image has a .bashrc and a .profile, and copying them is quicker than a mount. */
enum { FEW_FILES = 12 };
#define SMALL_FILE (64 * KIB)

/* System accounts name these directories as their homes, but they hold no user files. */
#define NO_HOMES "/ /tmp /bin /sbin /dev /proc /sys /etc /usr /usr/bin /usr/sbin /var /opt /home"

static void add_directory(struct image_files *files, int image, const char *path)
{
	auto_close int directory = root_open(image, path, O_PATH | O_DIRECTORY);
	auto_closedir DIR *listing = directory < 0 ? NULL : directory_open(directory, ".");
	struct stat status;
	size_t count = 0;

	for (const struct dirent *entry;
	     listing && (files->are_few || !count) && (entry = directory_next(listing));)
		files->are_few &=
			++count <= FEW_FILES && entry->d_type == DT_REG &&
			fstatat(directory, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
			!(status.st_mode & S_IXUSR) && (size_t)status.st_size <= SMALL_FILE;
	if (count)
		files->directories[files->count++] = take_fd(&directory);
}

static const char *home_of_images_user(const struct plan *plan, int image)
{
	const char *home =
		plan->root.home ? plan->root.home : accounts_home(image, plan->root.user);

	home = home && *home == '/' ? root_resolve(image, home) : NULL;
	return home && !text_matches(home, NO_HOMES) ? home : NULL;
}

void image_files_add_users_home(struct image_files *files, const struct plan *plan, int image,
				const char *target)
{
	const char *home = home_of_images_user(plan, image);

	/* overlayfs refuses two layers if one contains the other. */
	if (home && !path_below(home, target) && !path_below(target, home))
		add_directory(files, image, home);
}

void image_files_find(const struct plan *plan, const struct placement *placement, int image,
		      struct image_files *files)
{
	*files = (struct image_files){ .are_few = true };
	if (equal(placement->mount->source, SCRATCH_HOME))
		image_files_add_users_home(files, plan, image, placement->path);
	add_directory(files, image, placement->path);
	/*
	 * Files at the target path take precedence, because they were put there for that home's
	 * owner.
	 */
	if (files->count == 2)
		*files = (struct image_files){ { files->directories[1], files->directories[0] },
					       2,
					       files->are_few };
}

void image_files_close(struct image_files *files)
{
	while (files->count)
		close_fd(&files->directories[--files->count]);
}

static int copy_files(int source, int target)
{
	auto_closedir DIR *listing = directory_open(source, ".");

	for (const struct dirent *entry; listing && (entry = directory_next(listing));) {
		auto_close int file =
			openat(source, entry->d_name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

		if (file < 0 || (file_copy(file, target, entry->d_name) < 0 && errno != EEXIST))
			return -1;
	}
	return listing ? 0 : -1;
}

static int mount_overlay(const struct image_files *files, const char *part, int target)
{
	const char *work = format("%s-" SCRATCH_WORK, part);
	struct words lower = { 0 };

	for (size_t i = 0; i < files->count; i++)
		list_add(&lower, path_of_fd(files->directories[i]));
	if (mkdir(work, 0700) < 0)
		return -1;
	return layers_mount_temporary(text_join(&lower, ":"), part, work, path_of_fd(target));
}

static int bind_files_read_only(const struct image_files *files, struct entry_binding *binding,
				int top, const char *path)
{
	/* Programs expect to be able to create files in these directories. */
	static const char *const writable[] = { ".cache", ".config", ".local", ".local/share" };

	for (size_t i = 0; i < files->count; i++) {
		array_each (name, writable)
			if (is_directory(files->directories[i], *name))
				make_directories(top, *name, 0755);
		if (bind_entries(binding, files->directories[i], top, path) < 0)
			return -1;
	}
	return 0;
}

int image_files_mount_beneath(const struct image_files *files, const struct placements *placements,
			      const struct placement *placement, int root, const char **hidden)
{
	const char *part = placement->mount->source;
	auto_close int source = open(part, O_PATH | O_CLOEXEC);
	auto_close int target = root_open(root, placement->path, O_PATH);

	if (source < 0 || target < 0)
		return -1;
	if (files->are_few) {
		for (size_t i = 0; i < files->count; i++)
			if (copy_files(files->directories[i], source) < 0)
				return -1;
		return bind_tree(source, target);
	}
	if (mount_overlay(files, part, target) == 0)
		return 0;

	auto_close int top =
		bind_tree(source, target) < 0 ? -1 : root_open(root, placement->path, O_PATH);
	struct entry_binding binding = { .read_only = true,
					 .merges = true,
					 .reserved = placements };

	if (top < 0 || bind_files_read_only(files, &binding, top, placement->path) < 0)
		return -1;
	*hidden = binding.hidden ? binding.hidden : *hidden;
	return 0;
}
