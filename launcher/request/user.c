#include "launcher/request/user.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "launcher/view/view.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

/* Rejects homes that would hide the image: a pod's uid gets "/", and system accounts get places
 * such as /usr/sbin. */
static const char *usable_home(const char *path)
{
	const char *home = path && *path == '/' ? path_normal("/", path) : NULL;

	return home && !would_hide_image(home) ? home : NULL;
}

struct user user_find(void)
{
	struct user user = { .identity = { .uid = geteuid(), .gid = getegid() } };
	struct identity *identity = &user.identity;
	const struct passwd *account = getpwuid(identity->uid);
	const struct group *group = getgrgid(identity->gid);
	const char *name = account ? account->pw_name : getenv("USER");

	identity->user = name && *name && (account || !equal(name, "root"))
				 ? text_copy(name)
				 : format("user%u", identity->uid);
	identity->full_name = account ? text_copy(account->pw_gecos) : NULL;
	identity->shell = account ? text_copy(account->pw_shell) : NULL;
	identity->group = group ? text_copy(group->gr_name) : identity->user;
	user.host_home = usable_home(getenv("HOME"));
	if (!user.host_home && account)
		user.host_home = usable_home(account->pw_dir);
	identity->home =
		user.host_home ? user.host_home : path_normal("/home", path_name(identity->user));
	return user;
}
