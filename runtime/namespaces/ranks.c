#include "runtime/namespaces/ranks.h"

#include <sys/mman.h>

#include "runtime/base/file.h"
#include "runtime/base/private.h"
#include "runtime/base/quoting.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/state/fd_registry.h"

static uint64_t mix(uint64_t hash, const char *text)
{
	return text_hash(text ? text : "", hash + 1);
}

/* Hashes every part of the plan that affects the root. */
static const char *name_root(const struct plan *plan)
{
	uint64_t hash =
		mix(0, format("%d %d %d %d %s", plan->identity.as_root, plan->root.read_only,
			      plan->root.is_sandbox, plan->namespaces, plan->root.path));

	list_each (mount, &plan->mounts) {
		hash = mix(hash, format("%d %d %s", mount->kind, mount->read_only, mount->target));
		/* A hook's file follows from the hook's mounts, and its contents may be binary. */
		hash = mix(hash, mount->kind == MOUNT_FILE ? NULL : mount->source);
	}
	hash = mix(mix(hash, plan->root.upper), plan->hostname);
	list_each (overlay, &plan->root.overlays)
		hash = mix(hash + overlay->pack, overlay->path);
	list_each (pack, &plan->packs)
		hash = mix(hash + pack->offset, pack->path);
	list_each (hook, &plan->hooks) {
		hash = mix(mix(hash, hook->path), text_shell_line(&hook->args));
		hash = mix(hash, text_shell_line(&hook->env));
	}
	return format("%jx", (uintmax_t)hash);
}

static const char *entry_name(const struct ranks *ranks, enum namespace_kind kind)
{
	return kind == NAMESPACE_USER ? ranks->user_name : format("%s %d", ranks->root_name, kind);
}

/* The path depends on no setting, because a step's tasks may differ in TMPDIR or any variable. */
static const char *registry_directory(const struct plan *plan)
{
	return format("%s/berth-ranks-%u",
		      access("/dev/shm", W_OK | X_OK) == 0 ? "/dev/shm" : "/tmp",
		      plan->identity.uid);
}

static int open_registry(const struct plan *plan, struct ranks *ranks)
{
	size_t size = plan->step.ranks * sizeof(struct memory_sample);
	struct error err;
	int parent = private_directory_open(registry_directory(plan), &err);

	if (parent < 0)
		return errno = err.number ? err.number : EPERM, -1;
	if (locked_dir_create_shared(parent, plan->step.name, &ranks->place) < 0)
		return -1;
	ranks->registry = openat(ranks->place.fd, "registry", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	/* Allocate the space now, because a full disk would later cause SIGBUS. */
	if (ranks->registry < 0 || fd_registry_lock(ranks->registry) < 0 ||
	    (errno = posix_fallocate(ranks->registry, 0, (off_t)size)))
		return -1;

	void *samples = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ranks->registry, 0);

	ranks->samples = samples == MAP_FAILED ? NULL : samples;
	return 0;
}

/* Borrows all of a root's descriptors or none, because the last holder may die meanwhile. */
static void borrow_root(const struct plan *plan, struct ranks *ranks)
{
	int *fds = ranks->namespaces.fds;

	ranks->scratch = fd_registry_borrow(ranks->registry, ranks->root_name);
	for (enum namespace_kind kind = NAMESPACE_MOUNT; kind < NAMESPACE_KINDS; kind++)
		if (ranks->scratch >= 0 && namespace_is_planned(plan, kind) &&
		    (fds[kind] = fd_registry_borrow(ranks->registry, entry_name(ranks, kind))) < 0)
			close_fd(&ranks->scratch);
	for (enum namespace_kind kind = NAMESPACE_MOUNT;
	     ranks->scratch < 0 && kind < NAMESPACE_KINDS; kind++)
		close_fd(&fds[kind]);
}

void ranks_join(const struct plan *plan, struct ranks *ranks)
{
	int *user = &ranks->namespaces.fds[NAMESPACE_USER];

	*ranks = (struct ranks){
		.place.fd = -1, .registry = -1, .namespaces = NAMESPACES_NONE, .scratch = -1
	};
	/* A PID namespace ends with the rank that created it, so it cannot be shared. */
	if (!plan->step.name || (plan->namespaces & CLONE_NEWPID))
		return;
	ranks->user_name = plan->identity.as_root ? "root" : "user";
	ranks->root_name = name_root(plan);
	if (open_registry(plan, ranks) < 0 ||
	    ((*user = fd_registry_borrow(ranks->registry, entry_name(ranks, NAMESPACE_USER))) < 0 &&
	     errno != ENOENT)) {
		say("meet the other ranks in %s: %s; this one runs apart, so MPI on this node is "
		    "slower",
		    registry_directory(plan),
		    errno == EINTR ? "one of them hangs" : strerror(errno));
		close_fd(&ranks->registry);
	}
	if (*user >= 0)
		borrow_root(plan, ranks);
}

void ranks_publish(struct ranks *ranks, int scratch)
{
	const int *fds = ranks->namespaces.fds;

	if (ranks->registry < 0)
		return;
	for (enum namespace_kind kind = 0; kind < NAMESPACE_KINDS; kind++)
		if (fds[kind] >= 0)
			fd_registry_add(ranks->registry, entry_name(ranks, kind), fds[kind]);
	if (fds[NAMESPACE_MOUNT] >= 0)
		fd_registry_add(ranks->registry, ranks->root_name, scratch);
	fd_registry_unlock(ranks->registry);
}

bool ranks_leave(struct ranks *ranks)
{
	bool last = true;

	if (ranks->registry >= 0) {
		fd_registry_lock(ranks->registry);
		last = !fd_registry_has(ranks->registry, ranks->root_name);
	}
	/* Closing the registry drops the lock and all our entries at once. */
	close_fd(&ranks->registry);
	close_fd(&ranks->scratch);
	namespaces_close(&ranks->namespaces);
	if (ranks->place.fd >= 0) {
		close_fd(&ranks->place.fd);
		locked_dir_sweep(ranks->place.parent);
	}
	return last;
}
