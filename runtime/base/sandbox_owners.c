#include "runtime/base/sandbox_owners.h"

#include "runtime/base/file.h"
#include "runtime/base/owner_renames.h"
#include "runtime/base/owner_table.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

/* A complete table has this attribute for the top directory, whose inode differs in a copy. */
#define COMPLETE "complete-1"

static void open_table(int sandbox)
{
	owner_table_open(path_join(path_of_fd(sandbox), SANDBOX_OWNER_TABLE));
}

bool sandbox_owners_open_table(int sandbox)
{
	open_table(sandbox);
	if (owner_table_get(sandbox, "", COMPLETE, NULL, 0) == 0)
		return true;
	owner_table_close();
	return false;
}

/* The list beside a copied table lacks what the last jobs did, and the table fits no file here. */
int sandbox_owners_read_list(int sandbox, struct owner_list *list, struct error *err)
{
	struct words entries = { 0 };

	directory_names(sandbox, SANDBOX_OWNER_TABLE, &entries);
	list_each (entry, &entries)
		if (ends_with(*entry, "." COMPLETE))
			return fail(
				err,
				"it was copied during a job or after a killed one, so its files' "
				"owners are out of date; run a job with --writable in the original "
				"and copy it again, or remove " SANDBOX_OWNER_TABLE
				" from the copy to go back to the earlier owners");
	if (owner_list_read(sandbox, SANDBOX_OWNER_LIST, list, err) < 0)
		return -1;
	return owner_renames_follow(list, sandbox) < 0
		       ? fail_errno(err, "look for the files that " SANDBOX_OWNER_LIST " names")
		       : 0;
}

int sandbox_owners_write_list(int sandbox, struct owner_list *list)
{
	return owner_renames_note_ids(list, sandbox) < 0
		       ? -1
		       : owner_list_write(sandbox, SANDBOX_OWNER_LIST, list);
}

static int add_entry(const struct visit *visit, void *list)
{
	struct owner owner;

	if (equal(visit->path + 1, SANDBOX_OWNER_TABLE))
		return WALK_SKIP;
	owner_read(visit->directory, visit->name, &visit->status, &owner);
	owner_list_add(list, visit->path + 1, visit->status.st_mode, owner);
	return WALK_ON;
}

int sandbox_owners_read(int sandbox, struct owner_list *list, struct error *err)
{
	if (!sandbox_owners_open_table(sandbox))
		return sandbox_owners_read_list(sandbox, list, err);
	*list = (struct owner_list){ 0 };

	ssize_t entries = owner_table_preload();
	/* A table with one entry has only COMPLETE. */
	int result = entries < 0 || (entries > 1 &&
				     tree_walk_ignoring_modes(sandbox, add_entry, list) < 0)
			     ? fail_errno(err, "find the owners of its files")
			     : 0;

	owner_table_close();
	owner_list_finish(list);
	return result;
}

int sandbox_owners_to_table(int sandbox, struct error *err)
{
	bool has_attributes = owner_can_be_recorded(sandbox);
	struct owner_list list;

	if (sandbox_owners_open_table(sandbox))
		return 0;
	if (sandbox_owners_read_list(sandbox, &list, err) < 0)
		return -1;
	if (tree_remove(sandbox, SANDBOX_OWNER_TABLE) < 0 ||
	    (!has_attributes && mkdirat(sandbox, SANDBOX_OWNER_TABLE, 0777) < 0))
		return fail_errno(err, "make " SANDBOX_OWNER_TABLE);
	open_table(sandbox);
	if (owner_list_apply(&list, sandbox, err) < 0)
		return -1;
	if (has_attributes
		    ? owner_list_write(sandbox, SANDBOX_OWNER_LIST, &(struct owner_list){ 0 })
		    : owner_table_set(sandbox, "", COMPLETE, NULL, 0))
		return fail_errno(err, "record the owners of its files");
	return 0;
}

int sandbox_owners_to_list(int sandbox, struct error *err)
{
	struct owner_list list;

	if (!sandbox_owners_open_table(sandbox))
		return 0;
	if (sandbox_owners_read(sandbox, &list, err) < 0)
		return -1;

	/* The rename keeps a half removed table from being taken for a complete one. */
	const char *old = SANDBOX_OWNER_TABLE "-old";

	if (sandbox_owners_write_list(sandbox, &list) < 0 || tree_remove(sandbox, old) < 0 ||
	    renameat(sandbox, SANDBOX_OWNER_TABLE, sandbox, old) < 0 ||
	    tree_remove(sandbox, old) < 0)
		return fail_errno(err, "write " SANDBOX_OWNER_LIST);
	return 0;
}
