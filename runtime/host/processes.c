#include "runtime/host/processes.h"

#include <linux/nsfs.h>
#include <sys/ioctl.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"
#include "runtime/base/tree.h"

/* The kernel's PF_FORKNOEXEC. */
#define FLAG_FORKED_WITHOUT_EXEC 0x40

struct proc_path proc_path(pid_t pid, const char *name)
{
	struct proc_path path;

	snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
	return path;
}

void processes_free(struct processes *processes)
{
	free(processes->pids);
	*processes = (struct processes){ 0 };
}

void processes_add(struct processes *processes, pid_t pid)
{
	if (processes->count % 64 == 0)
		processes->pids = reallocate(processes->pids, (processes->count + 64) * sizeof pid);
	processes->pids[processes->count++] = pid;
}

bool processes_contain(const struct processes *processes, pid_t pid)
{
	for (size_t i = 0; i < processes->count; i++)
		if (processes->pids[i] == pid)
			return true;
	return false;
}

static bool read_stat_file(const char *path, struct process_stat *stat)
{
	/* The numbers of the fields in proc(5). */
	enum {
		PARENT = 4,
		FLAGS = 9,
		MINOR = 10,
		CHILDRENS_MINOR = 11,
		MAJOR = 12,
		TIMES = 14,
		RSS = 24,
		SIGNAL = 38
	};
	long long fields[SIGNAL + 1] = { 0 };
	char text[1024];

	*stat = (struct process_stat){ 0 };
	file_read_head(AT_FDCWD, path, text, sizeof text);

	char *name = strchr(text, '('), *end = strrchr(text, ')');

	if (!name || !end || end < name || strlen(end) < 3)
		return false;
	snprintf(stat->name.text, sizeof stat->name.text, "%.*s", (int)(end - name - 1), name + 1);
	stat->state = end[2];
	end += 3;
	for (size_t i = PARENT; i < COUNT(fields); i++)
		fields[i] = strtoll(end, &end, 10);
	stat->parent = (pid_t)fields[PARENT];
	stat->is_thread = fields[SIGNAL] == -1;
	stat->is_plain_fork = fields[FLAGS] & FLAG_FORKED_WITHOUT_EXEC;
	stat->faults = (uint64_t)(fields[MINOR] + fields[MAJOR]);
	stat->childrens_faults = (uint64_t)fields[CHILDRENS_MINOR];
	for (size_t i = TIMES; i < TIMES + 4; i++)
		stat->cpu_seconds += (double)fields[i] / (double)sysconf(_SC_CLK_TCK);
	stat->resident_pages = (uint64_t)fields[RSS];
	return true;
}

bool process_read_stat(pid_t pid, struct process_stat *stat)
{
	return read_stat_file(proc_path(pid, "stat").text, stat);
}

static struct processes numbers_in(const char *directory)
{
	auto_closedir DIR *listing = directory_open(AT_FDCWD, directory);
	struct processes found = { 0 };

	for (const struct dirent *entry; listing && (entry = directory_next(listing));)
		if (*entry->d_name >= '1' && *entry->d_name <= '9')
			processes_add(&found, (pid_t)strtol(entry->d_name, NULL, 10));
	return found;
}

static struct proc_path thread_path(pid_t pid, pid_t thread, const char *name)
{
	struct proc_path path;

	snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/%s", pid, thread, name);
	return path;
}

bool process_is_runnable(pid_t pid)
{
	scoped(processes_free) struct processes threads = numbers_in(proc_path(pid, "task").text);
	struct process_stat stat;

	for (size_t i = 0; i < threads.count; i++)
		if (read_stat_file(thread_path(pid, threads.pids[i], "stat").text, &stat) &&
		    (stat.state == 'R' || stat.state == 'D'))
			return true;
	return false;
}

/* This reads the link's text, because stat could block on a dead file server. */
ino_t process_pipe(pid_t pid, int fd)
{
	char name[32], link[64] = "";

	snprintf(name, sizeof name, "fd/%d", fd);
	if (readlink(proc_path(pid, name).text, link, sizeof link - 1) < 0 ||
	    !after(link, "pipe:["))
		return 0;
	return strtoull(after(link, "pipe:["), NULL, 10);
}

static bool maps_ids_as_we_do(pid_t pid)
{
	char ours[512], theirs[512];

	file_read_head(AT_FDCWD, "/proc/self/uid_map", ours, sizeof ours);
	return file_read_head(AT_FDCWD, proc_path(pid, "uid_map").text, theirs, sizeof theirs) <
		       0 ||
	       equal(ours, theirs);
}

/* errno is EACCES if the process may not be examined. */
bool process_is_in_user_namespace(pid_t pid, ino_t namespace)
{
	auto_close int fd = open(proc_path(pid, "ns/user").text, O_RDONLY | O_CLOEXEC);
	struct stat status;

	while (fd >= 0 && fstat(fd, &status) == 0) {
		if (status.st_ino == namespace)
			return true;

		auto_close int inner = fd;

		fd = ioctl(inner, NS_GET_PARENT);
	}
	return false;
}

bool process_is_emulator(pid_t pid)
{
	struct process_stat stat;

	return process_read_stat(pid, &stat) && stat.is_plain_fork &&
	       equal(stat.name.text, EMULATOR_NAME);
}

bool job_scope_has_child(const struct job_scope *job, pid_t child)
{
	if (child == job->command || !job->user_namespace)
		return child == job->command;
	/*
	 * A program that is executable but not readable hides its namespaces, but not its id map.
	 */
	return (process_is_in_user_namespace(child, job->user_namespace) ||
		(errno == EACCES && !maps_ids_as_we_do(child))) &&
	       !process_is_emulator(child);
}

/* Maps every process of the node to its parent, for kernels that do not list children. */
struct parent_table {
	bool is_needed;
	struct processes pids, parents;
};

static void parent_table_free(struct parent_table *table)
{
	processes_free(&table->pids);
	processes_free(&table->parents);
}

static struct parent_table parent_table_read(void)
{
	pid_t self = getpid();
	struct parent_table table = { .is_needed = access(thread_path(self, self, "children").text,
							  R_OK) < 0 };
	struct process_stat stat;

	if (table.is_needed)
		table.pids = numbers_in("/proc");
	for (size_t i = 0; i < table.pids.count; i++) {
		process_read_stat(table.pids.pids[i], &stat);
		processes_add(&table.parents, stat.parent);
	}
	return table;
}

static void add_children(struct processes *found, pid_t parent, const struct parent_table *table)
{
	for (size_t i = 0; i < table->parents.count; i++)
		if (table->parents.pids[i] == parent)
			processes_add(found, table->pids.pids[i]);
	if (table->is_needed)
		return;

	/* The kernel lists children by thread. */
	scoped(processes_free) struct processes threads =
		numbers_in(proc_path(parent, "task").text);
	auto_free char *word = NULL;
	size_t room = 0;

	for (size_t i = 0; i < threads.count; i++) {
		auto_fclose FILE *children =
			fopen(thread_path(parent, threads.pids[i], "children").text, "re");

		while (children && getdelim(&word, &room, ' ', children) > 0)
			processes_add(found, (pid_t)strtol(word, NULL, 10));
	}
}

struct processes processes_children_of(pid_t parent)
{
	scoped(parent_table_free) struct parent_table table = parent_table_read();
	struct processes found = { 0 };

	add_children(&found, parent, &table);
	return found;
}

static struct processes children_in_job(const struct job_scope *job,
					const struct parent_table *table)
{
	scoped(processes_free) struct processes all = { 0 };
	struct processes found = { 0 };

	add_children(&all, job->supervisor, table);
	for (size_t i = 0; i < all.count; i++)
		if (job_scope_has_child(job, all.pids[i]))
			processes_add(&found, all.pids[i]);
	return found;
}

struct processes processes_children(const struct job_scope *job)
{
	scoped(parent_table_free) struct parent_table table = parent_table_read();

	return children_in_job(job, &table);
}

struct processes processes_descendants(const struct job_scope *job)
{
	scoped(parent_table_free) struct parent_table table = parent_table_read();
	struct processes found = children_in_job(job, &table);

	for (size_t i = 0; i < found.count; i++)
		add_children(&found, found.pids[i], &table);
	return found;
}

static struct processes search_proc(bool (*is_in)(pid_t, ino_t), ino_t namespace)
{
	scoped(processes_free) struct processes all = numbers_in("/proc");
	struct processes found = { 0 };

	for (size_t i = 0; i < all.count; i++)
		if (is_in(all.pids[i], namespace))
			processes_add(&found, all.pids[i]);
	return found;
}

static bool is_in_mount_namespace(pid_t pid, ino_t namespace)
{
	struct stat status;

	return stat(proc_path(pid, "ns/mnt").text, &status) == 0 && status.st_ino == namespace;
}

struct processes processes_in_mount_namespace(ino_t namespace)
{
	return search_proc(is_in_mount_namespace, namespace);
}

struct processes processes_in_user_namespace(ino_t namespace)
{
	return search_proc(process_is_in_user_namespace, namespace);
}

/* Only the link is read, as the file's server may be down. */
const char *process_output_file(pid_t pid)
{
	const char *path = path_link(AT_FDCWD, proc_path(pid, "fd/1").text);

	return path && !text_matches(path, "[!/]* /dev/pts/* /dev/tty* /dev/null /dev/console")
		       ? path
		       : NULL;
}
