#include "images/io/read_ahead.h"

#include <pthread.h>
#include <string.h>

#include "images/io/workers.h"

enum { SLOTS = 8 };

struct slot {
	char *data;
	size_t size, room;
};

struct read_ahead {
	struct stream stream;
	struct stream *inner;
	const struct worker_group *group;
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct slot slots[SLOTS];
	/* Running counts of slots. The reader is still using the slot that it took last. */
	size_t filled, taken;
	bool closing, ended, failed;
	struct error error;
};

static void *fill_slots(void *argument)
{
	struct read_ahead *self = argument;
	bool running = true;

	workers_join_group(self->group);
	while (running) {
		struct slot *slot = &self->slots[self->filled % SLOTS];
		struct chunk chunk;
		bool failed = self->inner->read(self->inner, &chunk, &self->error) < 0;

		slot->size = failed ? 0 : chunk.size;
		if (slot->size > slot->room)
			slot->data = reallocate(slot->data, slot->room = slot->size);
		if (slot->size)
			memcpy(slot->data, chunk.data, slot->size);
		pthread_mutex_lock(&self->lock);
		self->failed = failed;
		self->ended = !slot->size;
		self->filled += !self->ended;
		pthread_cond_signal(&self->changed);
		while (self->filled - self->taken >= SLOTS - 1 && !self->closing)
			pthread_cond_wait(&self->changed, &self->lock);
		running = !self->ended && !self->closing;
		pthread_mutex_unlock(&self->lock);
	}
	return NULL;
}

static int read_slot(struct stream *stream, struct chunk *chunk, struct error *err)
{
	struct read_ahead *self = (struct read_ahead *)stream;
	int result = 0;

	pthread_mutex_lock(&self->lock);
	while (self->taken == self->filled && !self->ended)
		pthread_cond_wait(&self->changed, &self->lock);
	*chunk = (struct chunk){ 0 };
	if (self->taken < self->filled) {
		const struct slot *slot = &self->slots[self->taken++ % SLOTS];

		*chunk = (struct chunk){ slot->data, slot->size };
	} else if (self->failed) {
		*err = self->error;
		result = -1;
	}
	/* Waking the producer for every slot would switch threads all the time. */
	if (self->filled - self->taken <= SLOTS / 2)
		pthread_cond_signal(&self->changed);
	pthread_mutex_unlock(&self->lock);
	return result;
}

static void close_read_ahead(struct stream *stream)
{
	struct read_ahead *self = (struct read_ahead *)stream;

	pthread_mutex_lock(&self->lock);
	self->closing = true;
	pthread_cond_signal(&self->changed);
	pthread_mutex_unlock(&self->lock);
	pthread_join(self->thread, NULL);
	array_each (slot, self->slots)
		free(slot->data);
	free(self);
}

struct stream *stream_read_ahead(struct stream *inner)
{
	struct read_ahead *self = allocate(sizeof *self);

	*self = (struct read_ahead){ .stream = { read_slot, close_read_ahead },
				     .inner = inner,
				     .group = workers_current_group(),
				     .lock = PTHREAD_MUTEX_INITIALIZER,
				     .changed = PTHREAD_COND_INITIALIZER };
	if (pthread_create(&self->thread, NULL, fill_slots, self) == 0)
		return &self->stream;
	free(self);
	return stream_resume((struct chunk){ 0 }, inner);
}
