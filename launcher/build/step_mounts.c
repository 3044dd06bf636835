#include "launcher/build/step_mounts.h"

#include <sys/file.h>

#include "images/index/copies.h"
#include "runtime/base/new_calls.h"
#include "runtime/base/owner.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

#define BIND_NAME "/source"

/* Returns the digest of a bind's files, and writes them into output unless that is NULL. */
static const char *read_bind(const struct step_inputs *in, const struct step_mount *mount,
			     const char *output, struct error *err)
{
	struct image_request wanted = step_request(in, mount->from_stage);

	if (mount->from_stage && !output)
		return wanted.step.from_part;
	wanted.step.sources = words_of(mount->source);
	wanted.step.destination = BIND_NAME;
	wanted.output = output;

	const char *digest = json_text_at(step_ask(in->build, "step-bind", &wanted, err), "digest");

	return digest && mount->from_stage ? wanted.step.from_part : digest;
}

static int add_to_key(const struct step_inputs *in, const struct step_mount *mount,
		      const char *output, struct words *key, struct error *err)
{
	const char *contents =
		mount->kind == STEP_MOUNT_BIND ? read_bind(in, mount, output, err) : "";

	if (!contents)
		return fail_within(err, "%s: --mount", in->step->origin);
	if (key->count)
		words_add(key,
			  format("mount=%d %d %o", mount->kind, mount->is_writable, mount->mode),
			  mount->target, mount->source, mount->id, mount->variable, contents);
	return 0;
}

int step_mounts_extend_key(const struct step_inputs *in, struct words *key, struct error *err)
{
	list_each (mount, &in->step->mounts)
		if (key->count && add_to_key(in, mount, NULL, key, err) < 0)
			return -1;
	return 0;
}

/* The directory is prepared under another name, as another step may open it at any time. */
static int make_cache(const char *path, const struct step_mount *mount)
{
	const struct owner owner = { .uid = mount->uid, .gid = mount->gid };
	char *draft = format("%s-XXXXXX", path);

	if (is_directory(AT_FDCWD, path))
		return 0;

	auto_close int fd = mkdtemp(draft) ? open(draft, O_LIST) : -1;

	if (fd < 0 || (owner_write(fd, "", S_IFDIR, &owner) < 0 && errno != ENOTSUP) ||
	    fchmod(fd, mount->mode | S_IRWXU) < 0)
		return -1;
	if (syscall(SYS_renameat2, AT_FDCWD, draft, AT_FDCWD, path, RENAME_ONLY_IF_NEW) == 0)
		return 0;
	return errno == EEXIST ? rmdir(draft) : rename(draft, path);
}

static const char *open_cache(const struct build *build, const struct step_mount *mount,
			      struct held_caches *held, struct error *err)
{
	const char *name = format("build-%016jx", (uintmax_t)text_hash(mount->id, 0));
	const char *path = format("%s/" CACHE_COPIES "/%s", build->cache.path, name);
	int copy = make_directories(AT_FDCWD, path, 0700) < 0 ? -1 : copy_open(&build->cache, name);

	if (copy < 0 || make_cache(path_join(path, COPY_DATA), mount) < 0)
		return error_set_errno(err, "make %s for the cache %s", path, mount->id), NULL;
	list_add(held, copy);
	return path_join(path, COPY_DATA);
}

/* One lock stands for all caches that a step wants to itself, so that two steps cannot deadlock. */
static void lock_caches(const struct step_inputs *in, struct held_caches *held)
{
	bool is_needed = false;

	list_each (mount, &in->step->mounts)
		is_needed |= mount->is_exclusive;

	int lock = is_needed ? open(in->build->steps, O_LIST) : -1;

	if (lock < 0)
		return;
	if (flock(lock, LOCK_EX | LOCK_NB) < 0) {
		say("%s waits for another step that has locked a cache", in->step->origin);
		flock(lock, LOCK_EX);
	}
	list_add(held, lock);
}

static void add_secret(const struct build *build, const struct step_mount *mount,
		       struct mount planned, struct step_settings *settings)
{
	const struct secret *secret = secrets_find(&build->secrets, mount->id);

	if (!secret) {
		say("the step gets no secret %s, as no --secret offers it", mount->id);
		return;
	}
	planned.kind = MOUNT_FILE;
	planned.source = secret->value.data;
	planned.size = secret->value.size;
	planned.mode = mount->mode;
	if (mount->target)
		list_add(&settings->mounts, planned);
	if (mount->variable)
		list_add(&settings->variables,
			 format("%s=%s", mount->variable, secret->value.data));
}

static void add_agent(const struct build *build, struct mount planned,
		      struct step_settings *settings)
{
	if (!build->options->ssh)
		return;
	planned.source = getenv("SSH_AUTH_SOCK");
	planned.read_only = false;
	list_add(&settings->mounts, planned);
	list_add(&settings->variables, format("SSH_AUTH_SOCK=%s", planned.target));
}

int step_mounts_prepare(const struct step_inputs *in, const char *workspace, struct words *key,
			struct step_settings *settings, struct held_caches *held, struct error *err)
{
	lock_caches(in, held);
	list_each (mount, &in->step->mounts) {
		const char *files =
			format("%s/bind-%td", workspace, mount - in->step->mounts.items);
		struct mount planned = {
			mount->kind == STEP_MOUNT_TMPFS ? MOUNT_TMPFS : MOUNT_BIND,
			.target = mount->target ? path_normal("/", mount->target) : NULL,
			.origin = origin_of(ORIGIN_RECIPE, in->step->origin),
			.read_only = mount->kind != STEP_MOUNT_TMPFS && !mount->is_writable,
			.has_owners = mount->kind == STEP_MOUNT_CACHE
		};

		if (add_to_key(in, mount, files, key, err) < 0)
			return -1;
		if (mount->kind == STEP_MOUNT_BIND)
			planned.source = format("%s" BIND_NAME, files);
		if (mount->kind == STEP_MOUNT_CACHE &&
		    !(planned.source = open_cache(in->build, mount, held, err)))
			return -1;
		if (mount->kind == STEP_MOUNT_SECRET)
			add_secret(in->build, mount, planned, settings);
		else if (mount->kind == STEP_MOUNT_SSH)
			add_agent(in->build, planned, settings);
		else
			list_add(&settings->mounts, planned);
	}
	return 0;
}

void step_mounts_release(struct held_caches *held)
{
	list_each (copy, held) {
		const char *size = format("%ju\n", (uintmax_t)tree_disk_usage(*copy, COPY_DATA));

		if (is_directory(*copy, COPY_DATA))
			file_write(*copy, COPY_SIZE, size, strlen(size), 0600);
		close_fd(copy);
	}
}
