#include "launcher/retention/image_users.h"

#include <glob.h>
#include <sys/file.h>

#include "launcher/submit/choice.h"
#include "launcher/wrapping/wrapper.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/sharing.h"
#include "runtime/base/text.h"

#define NOTES "users"
/* Notes are stored in the library, so their format has a version. See berth-images(7). */
enum { NOTE_VERSION = 1 };
enum { HEX_LENGTH = 64, NOTES_BETWEEN_SWEEPS = 256 };

/* A scheduler's unfinished jobs, which are asked for only once. */
struct queue {
	const char *scheduler, *place;
	struct words jobs;
	const char *failure; /* or NULL */
};

struct search {
	const char *library;
	struct LIST_OF(struct queue) queues;
	struct words users;
};

static const struct queue *queue_of(struct search *self, const char *scheduler, const char *place)
{
	struct queue asked = { .scheduler = scheduler, .place = place ? place : "" };
	const struct backend *backend;
	const char *client;
	struct error err;

	list_each (queue, &self->queues)
		if (equal(queue->scheduler, asked.scheduler) && equal(queue->place, asked.place))
			return queue;
	if (backend_choose(scheduler, &backend, &client, &err) < 0 ||
	    backend->list_unfinished(place, &asked.jobs, &err) < 0)
		asked.failure = text_copy(err.text);
	list_add(&self->queues, asked);
	return &self->queues.items[self->queues.count - 1];
}

static const char *describe_job(struct search *self, const json_t *note)
{
	const char *scheduler = json_text_at(note, "scheduler"), *job = json_text_at(note, "job");

	if (!scheduler || !job)
		return NULL;

	const struct queue *queue = queue_of(self, scheduler, json_text_at(note, "place"));

	if (queue->failure)
		return format("job %s, unless it has ended (%s)", job, queue->failure);
	/* PBS cuts the server's name short when it lists jobs. */
	return words_contain(&queue->jobs, text_before(job, ".[")) ? format("job %s", job) : NULL;
}

/* Another user's file may be unreadable, and then counts as naming the image. */
static bool file_names_image(const char *path, const char *hex)
{
	struct bytes text;

	if (file_read(AT_FDCWD, path, MIB, &text) < 0)
		return errno != ENOENT && errno != ENOTDIR;
	return strstr(text.data, hex);
}

/* Returns NULL if the job, module or kernel that left the note is gone. */
static const char *describe(struct search *self, const char *path, const char *hex)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct error ignored;
	struct bytes text;

	if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return "a berth that is at work, such as submit --wait";
	if (fd < 0 || read_to_end(fd, MIB, &text) < 0)
		return errno == ENOENT ? NULL : format("what left the unreadable note %s", path);

	const json_t *note = json_parse(&text, &ignored);
	const char *file = json_text_at(note, "path");

	if (json_count_at(note, "version") > NOTE_VERSION)
		return format("what a newer berth noted in %s", path);
	if (!file)
		return describe_job(self, note);
	return file_names_image(file, hex) ? json_text_at(note, "description") : NULL;
}

static void add_user(struct search *self, const char *hex, const char *description)
{
	list_add(&self->users, format("sha256:%s=%s", hex, description));
}

/* Notes whose writers have gone are removed. */
static void read_notes(struct search *self)
{
	const char *directory = path_join(self->library, NOTES);
	struct words names;

	directory_names(AT_FDCWD, directory, &names);
	list_each (name, &names) {
		const char *path = path_join(directory, *name), *hex = text_before(*name, "-");
		const char *description =
			strlen(hex) == HEX_LENGTH ? describe(self, path, hex) : NULL;

		if (description)
			add_user(self, hex, description);
		else if (strlen(hex) == HEX_LENGTH)
			unlink(path);
	}
}

/* Finds modules and kernels without a note: those that were copied to the usual places, or written
 * by a berth that left no notes. */
static void read_files(struct search *self, const char *pattern)
{
	const char *images = path_join(self->library, "images/");
	struct bytes text;
	glob_t found;

	if (glob(pattern, 0, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		const char *named = file_read(AT_FDCWD, path, MIB, &text) == 0
					    ? strstr(text.data, images)
					    : NULL;
		const char *hex = named ? text_before(named + strlen(images), ".") : "";
		const char *digest = format("sha256:%s", hex);

		if (digest_hex(digest) && !words_value(&self->users, digest))
			add_user(self, hex, text_copy(path));
	}
	globfree(&found);
}

struct words image_users_find(const struct config *config, const struct user *user)
{
	struct search search = { .library =
					 config->library.count ? config->library.items[0] : NULL };
	struct words modules = text_split(getenv("MODULEPATH") ? getenv("MODULEPATH") : "", ':');

	if (!search.library)
		return search.users;
	read_notes(&search);
	read_files(&search, path_join(wrapper_kernels_directory(user), "*/kernel.json"));
	list_add(&modules, wrapper_modules_directory(user));
	list_each (directory, &modules)
		if (**directory)
			read_files(&search, path_join(*directory, "*/.berth-*/*"));
	return search.users;
}

static const char *digest_in(const char *image)
{
	if (ends_with(image, ".sif"))
		return format("sha256:%s", text_before(path_name(image), "."));
	return strrchr(image, '@') ? strrchr(image, '@') + 1 : image;
}

static struct image_note note_in(const char *library, const char *hex)
{
	const char *directory = path_join(library, NOTES);
	char *path = format("%s/%s-XXXXXX", directory, hex);
	struct words names;

	if (share_directories(library, directory) < 0)
		return (struct image_note){ .fd = -1 };
	/* Without this sweep, a user who never prunes would collect a file for each job. */
	directory_names(AT_FDCWD, directory, &names);
	if (names.count && names.count % NOTES_BETWEEN_SWEEPS == 0)
		read_notes(&(struct search){ .library = library });

	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return (struct image_note){ .fd = -1 };
	flock(fd, LOCK_EX);
	share_like(library, path);
	return (struct image_note){ path, fd };
}

struct image_note image_note_start(const struct config *config, const char *image)
{
	const char *digest = digest_in(image);

	list_each (library, &config->library)
		if (digest_hex(digest) && file_exists(AT_FDCWD, library_sif_path(*library, digest)))
			return note_in(*library, digest_hex(digest));
	return (struct image_note){ .fd = -1 };
}

static void fill_in(const struct image_note *note, json_t *contents)
{
	json_object_set_new(json_permanent(contents), "version", json_integer(NOTE_VERSION));

	const char *text = json_format(contents);

	if (note->path && (write_all(note->fd, text, strlen(text)) < 0 || fsync(note->fd) < 0))
		say_error("write %s: %s; so berth image prune --all may remove the image too early",
			  note->path, strerror(errno));
	if (note->path)
		flock(note->fd, LOCK_UN);
}

void image_note_job(const struct image_note *note, const struct backend *backend,
		    const struct submission *submission)
{
	fill_in(note, json_pack("{ss so so}", "scheduler", backend->name, "job",
				json_from_text(submission->job_id), "place",
				json_from_text(submission->place)));
}

void image_users_add_file(const struct config *config, const char *image, const char *description,
			  const char *path)
{
	struct image_note note = image_note_start(config, image);

	fill_in(&note, json_pack("{so so}", "description", json_from_text(description), "path",
				 json_from_text(path)));
}

void image_note_discard(const struct image_note *note)
{
	if (!note->path)
		return;
	close(note->fd);
	unlink(note->path);
}
