#include "runtime/emulation/id_calls.h"

#include <linux/capability.h>
#include <sys/syscall.h>

#include "runtime/base/scope.h"
#include "runtime/emulation/credentials.h"

/* The caller's credentials, and the ids of them that the call is about. */
struct change {
	struct credentials credentials;
	bool is_for_groups, is_privileged;
	struct ids ids;
};

static bool is_for_groups(const struct call *call)
{
	static const int numbers[] = { SYS_getgid,   SYS_getegid,   SYS_getresgid, SYS_setgid,
				       SYS_setregid, SYS_setresgid, SYS_setfsgid };

	array_each (number, numbers)
		if (call->number == *number)
			return true;
	return false;
}

static struct change begin(const struct call *call)
{
	struct change change = { credentials_of(call->thread),
				 .is_for_groups = is_for_groups(call) };

	change.is_privileged = credentials_allow(&change.credentials,
						 change.is_for_groups ? CAP_SETGID : CAP_SETUID);
	change.ids = change.is_for_groups ? change.credentials.group : change.credentials.user;
	return change;
}

static bool has_id(const struct ids *ids, uint32_t id)
{
	return id == ids->real || id == ids->effective || id == ids->saved;
}

static bool may_take(const struct change *change, uint32_t id)
{
	return id == ID_UNCHANGED || change->is_privileged || has_id(&change->ids, id);
}

static void assign(uint32_t *id, uint32_t new_id)
{
	if (new_id != ID_UNCHANGED)
		*id = new_id;
}

/* Capabilities come and go with uid 0, as capabilities(7) describes. */
static void change_user(struct credentials *credentials, const struct ids *new)
{
	struct capabilities *capabilities = &credentials->capabilities;
	const struct ids *old = &credentials->user;

	if (has_id(old, 0) && !has_id(new, 0) && !credentials->keeps_capabilities)
		capabilities->permitted = capabilities->effective = 0;
	if (!old->effective != !new->effective)
		capabilities->effective = new->effective ? 0 : capabilities->permitted;
	credentials->user = *new;
}

static long store(const struct call *call, struct change *change)
{
	if (change->is_for_groups)
		change->credentials.group = change->ids;
	else
		change_user(&change->credentials, &change->ids);
	return credentials_store(call->thread, &change->credentials);
}

/* The id for files follows the effective id. */
static long commit(const struct call *call, struct change *change)
{
	change->ids.file = change->ids.effective;
	return store(call, change);
}

long emulate_getid(const struct call *call)
{
	return begin(call).ids.real;
}

long emulate_geteid(const struct call *call)
{
	return begin(call).ids.effective;
}

long emulate_getresid(const struct call *call)
{
	const struct ids ids = begin(call).ids;
	const uint32_t values[] = { ids.real, ids.effective, ids.saved };

	for (size_t i = 0; i < COUNT(values); i++)
		if (call_write(call, call->args[i], &values[i], sizeof values[i]) < 0)
			return -EFAULT;
	return 0;
}

long emulate_getgroups(const struct call *call)
{
	const struct credentials own = credentials_of(call->thread);
	int room = (int)call->args[0], count = (int)own.group_count;

	if (room && room < count)
		return -EINVAL;
	if (room &&
	    call_write(call, call->args[1], own.groups, own.group_count * sizeof *own.groups) < 0)
		return -EFAULT;
	return count;
}

long emulate_setid(const struct call *call)
{
	struct change change = begin(call);
	uint32_t id = (uint32_t)call->args[0];

	if (id == ID_UNCHANGED)
		return -EINVAL;
	if (change.is_privileged)
		change.ids.real = change.ids.saved = id;
	if (id != change.ids.real && id != change.ids.saved)
		return -EPERM;
	change.ids.effective = id;
	return commit(call, &change);
}

long emulate_setreid(const struct call *call)
{
	struct change change = begin(call);
	const struct ids old = change.ids;
	uint32_t real = (uint32_t)call->args[0], effective = (uint32_t)call->args[1];

	if (!may_take(&change, effective) || (!change.is_privileged && real != ID_UNCHANGED &&
					      real != old.real && real != old.effective))
		return -EPERM;
	assign(&change.ids.real, real);
	assign(&change.ids.effective, effective);
	if (real != ID_UNCHANGED || (effective != ID_UNCHANGED && effective != old.real))
		change.ids.saved = change.ids.effective;
	return commit(call, &change);
}

long emulate_setresid(const struct call *call)
{
	struct change change = begin(call);

	for (size_t i = 0; i < 3; i++)
		if (!may_take(&change, (uint32_t)call->args[i]))
			return -EPERM;
	assign(&change.ids.real, (uint32_t)call->args[0]);
	assign(&change.ids.effective, (uint32_t)call->args[1]);
	assign(&change.ids.saved, (uint32_t)call->args[2]);
	return commit(call, &change);
}

/* This call never fails, and always returns the old id. */
long emulate_setfsid(const struct call *call)
{
	struct change change = begin(call);
	uint32_t id = (uint32_t)call->args[0], old = change.ids.file;

	if (may_take(&change, id)) {
		assign(&change.ids.file, id);
		store(call, &change);
	}
	return old;
}

static int compare_ids(const void *a, const void *b)
{
	uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;

	return (first > second) - (first < second);
}

long emulate_setgroups(const struct call *call)
{
	struct credentials own = credentials_of(call->thread);
	size_t count = (uint32_t)call->args[0];

	if (!credentials_allow(&own, CAP_SETGID))
		return -EPERM;
	if (count > NGROUPS_MAX)
		return -EINVAL;

	auto_free uint32_t *groups = allocate((count + 1) * sizeof *groups);

	if (call_read(call, call->args[1], groups, count * sizeof *groups) < 0)
		return -EFAULT;
	qsort(groups, count, sizeof *groups, compare_ids);
	own.groups = groups;
	own.group_count = count;
	return credentials_store(call->thread, &own);
}
