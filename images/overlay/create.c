#include "images/overlay/create.h"

#include "images/ext3/e2fsprogs.h"
#include "images/ext3/layout.h"
#include "images/ext3/private_mounts.h"
#include "images/index/output.h"
#include "images/sif/overlay.h"
#include "images/store/atomic_file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

static int make_layout(const struct new_overlay *wanted, const char *top, struct error *err)
{
	const char *upper = path_join(top, LAYOUT_UPPER);

	if (make_directories(AT_FDCWD, upper, 0755) < 0 ||
	    mkdir(path_join(top, LAYOUT_WORK), 0755) < 0)
		return fail_errno(err, "make its directories in %s", top);
	list_each (directory, &wanted->directories)
		if (make_directories(AT_FDCWD, format("%s%s", upper, path_normal("/", *directory)),
				     0755) < 0)
			return fail_errno(err, "make the directory %s", *directory);
	return 0;
}

/* The features are named, because Apptainer refuses others that a site's mke2fs.conf might add. */
static int run_mke2fs(int fd, const char *top, struct error *err)
{
	struct words argv = { 0 };
	struct spawned child;

	words_add(
		&argv, "mke2fs", "-q", "-F", "-b", "4096", "-I", "256", "-m", "1", "-O",
		"none,has_journal,ext_attr,resize_inode,dir_index,filetype,sparse_super,large_file",
		"-d", top, e2fsprogs_path(fd));
	if (e2fsprogs_run(argv, &child, err) < 0)
		return -1;
	return child.status ? fail(err, "mke2fs: %s", spawn_last_line(&child)) : 0;
}

static int make_file_system(const struct new_overlay *wanted, int fd, struct error *err)
{
	const char *temporary = getenv_filled("TMPDIR");
	char *top = format("%s/berth-overlay-XXXXXX", temporary ? temporary : "/tmp");

	if (ftruncate(fd, (off_t)wanted->size) < 0)
		return fail_errno(err, "make it that large");
	/* mke2fs gives the directories the owner that it sees. */
	if (wanted->is_roots && private_mounts_enter((struct inner_ids){ 0, 0 }) < 0)
		return error_set_errno(err, "become root in a user namespace"),
		       fail_advice(err, "see berth doctor");
	if (!mkdtemp(top))
		return error_set_errno(err, "make %s", top), fail_advice(err, "set TMPDIR");

	mode_t users_umask = umask(022);
	int result = make_layout(wanted, top, err) < 0 ? -1 : run_mke2fs(fd, top, err);

	umask(users_umask);
	tree_remove(AT_FDCWD, top);
	return result;
}

static int create(const struct new_overlay *wanted, struct error *err)
{
	scoped(atomic_file_discard) struct atomic_file file = { .fd = -1 };
	bool embeds = file_is_sif(wanted->path);
	auto_close int sif = embeds ? sif_open_for_overlay(wanted->path, err) : -1;
	struct stat status;

	if (embeds && sif < 0)
		return -1;
	if (!embeds && lstat(wanted->path, &status) == 0)
		return fail(err, "it exists already; name another file, or remove it first");
	if (atomic_file_create(path_parent(wanted->path), &file, err) < 0 ||
	    make_file_system(wanted, file.fd, err) < 0)
		return -1;
	if (embeds)
		return sif_add_overlay(sif, file.fd, wanted->is_sparse, err);
	/* This comes after mke2fs, which punches holes. */
	if (!wanted->is_sparse && (errno = posix_fallocate(file.fd, 0, (off_t)wanted->size)))
		return fail_errno(err, "reserve its room");
	/* Like a home, an overlay may come to hold passwords. */
	if (fchmod(file.fd, 0600) < 0)
		return fail_errno(err, "set its mode");
	return atomic_file_commit(&file, wanted->path, true, err);
}

int overlay_create(const struct new_overlay *wanted, struct error *err)
{
	if (create(wanted, err) == 0)
		return 0;
	if (error_is_out_of_room(err))
		error_append(err, "choose a smaller size or another place, or give --sparse");
	return fail_within(err, "create the overlay %s", wanted->path);
}
