#include "launcher/devices/leases.h"

#include <pwd.h>

#include "runtime/base/scope.h"
#include "runtime/base/socket_name.h"
#include "runtime/base/text.h"

/* The number is the version of the fields that follow it. */
#define PREFIX "berth/lease-1/"
#define LOCK_NAME "berth/leases"

enum { FIELD_DEVICE, FIELD_UID, FIELD_JOB, FIELD_STEP, FIELD_SCHEDULER_JOB, FIELD_COUNT };
enum { HOLDERS_NAMED_MAX = 4 };

/* Fields are hashed because a socket's name holds only 107 bytes. */
static const char *digest_of(const char *text)
{
	return text ? format("%016jx", (uintmax_t)text_hash(text, 0)) : "";
}

static const char *scheduler_job_of(const struct allocation *allocation)
{
	return allocation->job_id ? format("%.36s", text_before(allocation->job_id, "/\n")) : "";
}

int leases_lock(void)
{
	return socket_name_lock(LOCK_NAME);
}

static struct holder holder_from(const char *const *fields, const struct allocation *allocation)
{
	const char *step = fields[FIELD_STEP], *scheduler_job = fields[FIELD_SCHEDULER_JOB];
	struct holder holder = { .uid = (uid_t)strtoul(fields[FIELD_UID], NULL, 10),
				 .job_id = fields[FIELD_JOB],
				 .scheduler_job_id = *scheduler_job ? scheduler_job : NULL,
				 .relation = OTHER_JOB };

	if (holder.uid != geteuid())
		return holder;
	if (*step && equal(step, digest_of(allocation->step.name)))
		holder.relation = SAME_STEP;
	else if (*scheduler_job && equal(scheduler_job, scheduler_job_of(allocation)))
		holder.relation = SAME_ALLOCATION;
	return holder;
}

void leases_read(const struct allocation *allocation, struct devices *devices)
{
	struct words names = socket_names_after(PREFIX);

	list_each (device, devices) {
		const char *start = format("%s/", digest_of(device_name(device)));

		list_each (name, &names) {
			struct words fields =
				after(*name, start) ? text_split(*name, '/') : (struct words){ 0 };

			if (fields.count == FIELD_COUNT)
				list_add(&device->holders, holder_from(fields.items, allocation));
		}
	}
}

int leases_take(const struct allocation *allocation, const char *job_id,
		const struct devices *devices, struct leases *leases, struct error *err)
{
	job_id = job_id ? job_id : format("%d", getpid());
	list_each (device, devices) {
		if (!device->hook || !device->hook->device_class)
			continue;

		int fd = socket_name_take(format(
			PREFIX "%s/%u/%s/%s/%s", digest_of(device_name(device)), geteuid(), job_id,
			digest_of(allocation->step.name), scheduler_job_of(allocation)));

		if (fd < 0)
			return fail_errno(err, "mark %s as in use", device_name(device));
		list_add(leases, fd);
	}
	return 0;
}

void leases_release(struct leases *leases)
{
	list_each (fd, leases)
		close_fd(fd);
	*leases = (struct leases){ 0 };
}

size_t holders_count(const struct device *device, enum job_relation relation)
{
	size_t count = 0;

	list_each (holder, &device->holders)
		count += holder->relation == relation;
	return count;
}

const char *holder_user(const struct holder *holder)
{
	const struct passwd *account = getpwuid(holder->uid);

	return account ? text_copy(account->pw_name) : format("uid %u", holder->uid);
}

/* Prefers the scheduler's job id, which is the same for all the job's ranks. */
static const char *describe(const struct holder *holder)
{
	return format("%s job %s",
		      holder->uid == geteuid() ? "your" : format("%s's", holder_user(holder)),
		      holder->scheduler_job_id ? holder->scheduler_job_id : holder->job_id);
}

const char *holders_describe(const struct device *device, enum job_relation closest)
{
	struct words jobs = { 0 };

	list_each (holder, &device->holders) {
		const char *job = holder->relation >= closest ? describe(holder) : NULL;

		if (!job || words_contain(&jobs, job))
			continue;
		if (jobs.count == HOLDERS_NAMED_MAX)
			return format("%s and more", text_join(&jobs, ", "));
		list_add(&jobs, job);
	}
	return jobs.count ? text_join(&jobs, ", ") : NULL;
}
