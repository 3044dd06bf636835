#include "runtime/emulation/image_user.h"

#include <errno.h>
#include <stdlib.h>

#include "runtime/base/root.h"
#include "runtime/base/text.h"

#define ACCOUNT_FILE_MAX (16 * MIB)

enum { NAME_FIELD = 0, ID_FIELD = 2, GID_FIELD = 3, MEMBERS_FIELD = 3, HOME_FIELD = 5 };

struct account {
	uint32_t id;
	struct words fields;
};

struct accounts LIST_OF(struct account);

/* The kernel reserves the highest number to mean "no change". */
static bool parse_id(const char *text, uint32_t *id)
{
	if (!*text || text[strspn(text, "0123456789")] || strtoull(text, NULL, 10) >= UINT32_MAX)
		return false;
	*id = (uint32_t)strtoull(text, NULL, 10);
	return true;
}

static const char *field(const struct account *account, size_t index)
{
	return index < account->fields.count ? account->fields.items[index] : "";
}

/* An image need not have the file. */
static int read_accounts(int root, const char *path, struct accounts *accounts, struct error *err)
{
	struct bytes contents = { "", 0 };

	if (root_read(root, path, ACCOUNT_FILE_MAX, &contents) < 0 && errno != ENOENT)
		return fail_errno(err, "read the image's %s", path);

	struct words lines = text_split(contents.data, '\n');

	list_each (line, &lines) {
		struct account account = { .fields = text_split(text_trimmed(*line), ':') };

		if (parse_id(field(&account, ID_FIELD), &account.id))
			list_add(accounts, account);
	}
	return 0;
}

/* Sets *found to the entry, if there is one. Returns whether the name or number gives an id. */
static bool find_id(const struct accounts *accounts, const char *name, uint32_t *id,
		    const struct account **found)
{
	bool is_number = parse_id(name, id);

	list_each (account, accounts) {
		if (is_number ? account->id == *id : equal(field(account, NAME_FIELD), name)) {
			*id = account->id;
			*found = account;
			return true;
		}
	}
	if (equal(name, "root"))
		*id = 0;
	return is_number || equal(name, "root");
}

static void add_memberships(const struct accounts *groups, const char *name,
			    struct image_user *user)
{
	list_each (group, groups) {
		struct words members = text_split(field(group, MEMBERS_FIELD), ',');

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
		parse_id(field(account, GID_FIELD), &user->gid);
		if (*field(account, HOME_FIELD))
			user->home = field(account, HOME_FIELD);
	}
	if (*group_name && !find_id(&groups, group_name, &user->gid, &group))
		return fail(err,
			    "USER %s: the image's /etc/group has no group %s; add the group in an "
			    "earlier step, or give a number",
			    text, group_name);
	list_add(&user->groups, user->gid);
	if (account && !*group_name)
		add_memberships(&groups, field(account, NAME_FIELD), user);
	return 0;
}
