#include "images/mount/streaming.h"

#include <pthread.h>

#include "images/index/copies.h"
#include "images/mount/fetch_window.h"
#include "runtime/base/spawn.h"

/* A pack gets a copy once the job has had one in this many of its bytes from the server. */
enum { FRACTION_BEFORE_COPY = 50 };
/* What is fetched ahead grows from nothing to all while the job reads between these fractions. */
#define READ_WHEN_NONE 0.015
#define READ_WHEN_ALL 0.2

enum { THREADS_MAX = 8 };

struct pack_stream {
	const struct image_request *request;
	struct volume *pack;
	_Atomic(struct local_copy *) copy; /* NULL until it can be filled */
	size_t first_chunk;
	atomic_size_t chunks_begun, bytes_fetched;
	atomic_bool has_failed;
	struct fetch_window window;
};

static atomic_int threads;

static bool has_work(const struct pack_stream *stream)
{
	const struct volume *pack = stream->pack;
	double unearned = READ_WHEN_NONE * (double)backing_file_size(pack->file);
	double allowed = ((double)pack->bytes_served - unearned) / (READ_WHEN_ALL - READ_WHEN_NONE);

	return stream->copy && !stream->has_failed &&
	       stream->chunks_begun < local_copy_chunks(stream->copy) &&
	       (double)stream->bytes_fetched < allowed;
}

static void start_fetching(struct pack_stream *stream);

static void *fetch_chunks(void *argument)
{
	struct pack_stream *stream = argument;
	size_t count = local_copy_chunks(stream->copy);

	for (size_t turn; has_work(stream) && (turn = stream->chunks_begun++) < count;) {
		/* The chunk counts in full while it is under way. */
		stream->bytes_fetched += COPY_CHUNK;
		start_fetching(stream);
		fetch_window_enter(&stream->window, stream->copy);

		ssize_t fetched = local_copy_fetch(
			stream->copy, (stream->first_chunk + turn) % count, FETCH_ONLY);

		fetch_window_leave(&stream->window);
		if (fetched < 0)
			stream->has_failed = true;
		else
			stream->bytes_fetched -= COPY_CHUNK - (size_t)fetched;
	}
	threads--;
	return NULL;
}

static bool start_thread(void *(*run)(void *), struct pack_stream *stream)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, run, stream) == 0 && pthread_detach(thread) == 0;
}

/* Starts one more thread, which starts the next if there is still work. */
static void start_fetching(struct pack_stream *stream)
{
	if (threads < THREADS_MAX && has_work(stream) &&
	    (++threads > THREADS_MAX || !start_thread(fetch_chunks, stream)))
		threads--;
}

/* Only berth-image can evict, so it makes the room. */
static struct local_copy *make_copy(const struct pack_stream *stream, int fd)
{
	struct image_request request = *stream->request;
	struct stat pack, cache;
	struct spawned helper;
	struct error ignored;

	if (fstat(fd, &pack) < 0 || stat(request.cache, &cache) < 0 || pack.st_dev == cache.st_dev)
		return NULL;
	request.identity = stream->pack->identity;
	request.size = (double)pack.st_size;
	if (spawn_run((struct spawn){ image_request_encode("reserve", &request).items,
				      .with_errors = true },
		      &helper, &ignored) < 0 ||
	    helper.status != 0)
		return NULL;

	int copy = own_copy_open(request.cache, request.identity);

	return copy < 0 ? NULL : local_copy_new(copy, (uint64_t)pack.st_size);
}

static void *begin(void *argument)
{
	struct pack_stream *stream = argument;
	struct volume *pack = stream->pack;
	auto_close int fd = open(pack->path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || !file_has_contents_of(fd, pack->identity))
		return NULL;

	struct local_copy *copy = pack->copy.pages ? pack->copy.pages : make_copy(stream, fd);

	if (!copy || local_copy_set_original(copy, fd) < 0 ||
	    !file_has_contents_of(take_fd(&fd), pack->identity))
		return NULL;
	backing_file_set_copy(pack->file, copy);
	/* A job that reads in order needs what follows its last read first. */
	stream->first_chunk = backing_file_counts(pack->file).last_position / COPY_CHUNK;
	stream->copy = copy;
	start_fetching(stream);
	return NULL;
}

static bool should_begin(const struct image_request *request, const struct volume *pack)
{
	uint64_t from_server = backing_file_counts(pack->file).bytes_not_in_copy;

	if (pack->copy.pages)
		return pack->copy.is_own && from_server;
	return request->cache && pack->identity &&
	       from_server > backing_file_size(pack->file) / FRACTION_BEFORE_COPY;
}

void streaming_note_read(const struct image_request *request, struct volume *pack, size_t bytes)
{
	struct pack_stream *stream = pack->stream;

	pack->bytes_served += bytes;
	if (stream) {
		start_fetching(stream);
		return;
	}
	if (!should_begin(request, pack))
		return;

	struct pack_stream *fresh = allocate_permanent(sizeof *fresh);

	*fresh = (struct pack_stream){ request, .pack = pack, .window = FETCH_WINDOW_NEW };
	if (atomic_compare_exchange_strong(&pack->stream, &stream, fresh) &&
	    (pack->copy.pages || volumes_may_have_another_copy()))
		start_thread(begin, fresh);
}
