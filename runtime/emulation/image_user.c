#include "runtime/emulation/image_user.h"

#include <errno.h>

#include "runtime/base/account_file.h"
#include "runtime/base/root.h"
#include "runtime/base/text.h"

/* An image need not have the file. */
static int read_accounts(int root, const char *path, struct accounts *accounts, struct error *err)
{
	struct bytes contents = { "", 0 };

	if (root_read(root, path, ACCOUNT_FILE_MAX, &contents) < 0 && errno != ENOENT)
		return fail_errno(err, "read the image's %s", path);
	*accounts = accounts_parse(contents.data);
	return 0;
}

/* Sets *found to the entry, if there is one. Returns whether the name or number gives an id. */
static bool find_id(const struct accounts *accounts, const char *name, uint32_t *id,
		    const struct account **found)
{
	if ((*found = accounts_find(accounts, name))) {
		*id = (*found)->id;
		return true;
	}
	return account_parse_id(equal(name, "root") ? "0" : name, id);
}

static void add_memberships(const struct accounts *groups, const char *name,
			    struct image_user *user)
{
	list_each (group, groups) {
		struct words members = text_split(group->members, ',');

		if (group->id != user->gid && words_contain(&members, name))
			list_add(&user->groups, group->id);
	}
}

int image_user_find(int root, const char *text, struct image_user *user, struct error *err)
{
	const char *name = text_before(text, ":");
	const char *group_name = text[strlen(name)] ? text + strlen(name) + 1 : "";
	struct accounts users = { 0 }, groups = { 0 };
	const struct account *account = NULL, *group = NULL;

	*user = (struct image_user){ .home = "/" };
	if (read_accounts(root, "/etc/passwd", &users, err) < 0 ||
	    read_accounts(root, "/etc/group", &groups, err) < 0)
		return -1;
	if (!find_id(&users, *name ? name : "0", &user->uid, &account))
		return fail(err,
			    "USER %s: the image's /etc/passwd has no user %s; add the user in an "
			    "earlier step, or give a number",
			    text, name);
	if (account) {
		user->gid = account->gid;
		if (*account->home)
			user->home = account->home;
	}
	if (*group_name && !find_id(&groups, group_name, &user->gid, &group))
		return fail(err,
			    "USER %s: the image's /etc/group has no group %s; add the group in an "
			    "earlier step, or give a number",
			    text, group_name);
	list_add(&user->groups, user->gid);
	if (account && !*group_name)
		add_memberships(&groups, account->name, user);
	return 0;
}
