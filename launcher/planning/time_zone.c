#include "launcher/planning/time_zone.h"

#include "launcher/view/view.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

#define ZONES "/usr/share/zoneinfo/"
#define LOCAL_TIME "/etc/localtime"
#define ZONE_NAME "/etc/timezone"
#define ORIGIN origin_of(ORIGIN_FEATURE, "the time zone")

static bool is_zone(const char *name)
{
	struct stat status;

	return name && text_matches(name, "[A-Za-z]*") && !strchr(name, '.') &&
	       stat(format(ZONES "%s", name), &status) == 0 && S_ISREG(status.st_mode);
}

/* Returns the name of the host's zone, or NULL if that is unknown. */
static const char *hosts_zone(void)
{
	const char *link = path_link(AT_FDCWD, LOCAL_TIME);
	const char *name = link ? strstr(link, "zoneinfo/") : NULL;
	struct bytes local, named;
	char text[256];

	if (name)
		return after(name, "zoneinfo/");
	file_read_head(AT_FDCWD, ZONE_NAME, text, sizeof text);
	name = text_trimmed(text);
	/* In a pod, /etc/localtime may come from the node while /etc/timezone does not. */
	return is_zone(name) && file_read(AT_FDCWD, LOCAL_TIME, MIB, &local) == 0 &&
			       file_read(AT_FDCWD, format(ZONES "%s", name), MIB, &named) == 0 &&
			       local.size == named.size &&
			       memcmp(local.data, named.data, local.size) == 0
		       ? name
		       : NULL;
}

static void add_zone_file(struct plan *plan, const char *zone)
{
	const char *path = format(ZONES "%s", zone);

	if (!view_holder(&plan->mounts, path))
		view_add(&plan->mounts,
			 (struct mount){ MOUNT_COPY, path, path, ORIGIN, .unless_in_image = true,
					 .writable_parents = true });
}

void plan_time_zone(struct plan *plan)
{
	const struct mount *copy = view_holder(&plan->mounts, LOCAL_TIME);
	const char *chosen = environment_get(&plan->environment, "TZ");

	/* A job that changes the image may install tzdata, and files under a mount are not
	 * saved. */
	if (plan->root.upper || plan->root.is_sandbox)
		return;
	chosen = chosen && *chosen == ':' ? chosen + 1 : chosen;
	if (is_zone(chosen))
		add_zone_file(plan, chosen);
	if (!copy || copy->kind != MOUNT_COPY)
		return;

	const char *zone = hosts_zone(), *line = is_zone(zone) ? format("%s\n", zone) : "";

	if (!view_holder(&plan->mounts, ZONE_NAME))
		view_add(&plan->mounts, (struct mount){ MOUNT_FILE, line, ZONE_NAME, ORIGIN,
							.size = strlen(line) });
	if (!*line)
		return;
	add_zone_file(plan, zone);
	view_add(&plan->mounts, (struct mount){ MOUNT_LINK, format(ZONES "%s", zone), LOCAL_TIME,
						.origin = ORIGIN });
}
