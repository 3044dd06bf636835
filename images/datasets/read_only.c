
#include "images/datasets/read_only.h"

#include <unistd.h>

#include "images/io/progress.h"
#include "runtime/base/tree.h"

static mode_t wanted_mode(const struct stat *status)
{
	if (S_ISLNK(status->st_mode))
		return status->st_mode & ALLPERMS;
	return read_only_mode(S_ISDIR(status->st_mode) || (status->st_mode & S_IXUSR));
}

static int make_read_only(const struct visit *visit, void *err)
{
	mode_t mode = wanted_mode(&visit->status);

	progress_add(0);
	if (mode != (visit->status.st_mode & ALLPERMS) &&
	    fchmodat(visit->directory, visit->name, mode, 0) < 0)
		return fail_errno(err, "make %s read-only", visit->path + 1);
	return WALK_ON;
}

static int check_owner(const struct visit *visit, void *err)
{
	const struct stat *status = &visit->status;

	if (wanted_mode(status) == (status->st_mode & ALLPERMS) || status->st_uid == geteuid() ||
	    geteuid() == 0)
		return WALK_ON;
	return fail(err,
		    "%s belongs to uid %u, so you cannot make it read-only; have its owner adopt "
		    "it, or publish a copy under another name",
		    visit->path + 1, status->st_uid);
}

static int walk(int top, int (*visitor)(const struct visit *, void *), struct error *err)
{
	*err->text = 0;
	if (tree_walk(top, ".", visitor, err) == 0)
		return 0;
	return *err->text ? -1 : fail_errno(err, "go through its files");
}

int dataset_make_read_only(int data, struct error *err)
{
	return walk(data, make_read_only, err);
}

int dataset_check_owners(int directory, struct error *err)
{
	struct visit top = { .path = "/its directory" };

	if (fstat(directory, &top.status) < 0)
		return fail_errno(err, "read it");
	return check_owner(&top, err) < 0 ? -1 : walk(directory, check_owner, err);
}
