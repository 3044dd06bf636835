/* The format is described in Linux's Documentation/staging/lzo.rst. */
#include "images/squashfs/lzo.h"

#include <stdbool.h>
#include <string.h>

enum { FAR = 16384, MANY_LITERALS = 4 };

struct decoder {
	const uint8_t *input;
	size_t input_left;
	uint8_t *output;
	size_t size, room;
	bool corrupt;
};

static size_t next_byte(struct decoder *self)
{
	if (!self->input_left) {
		self->corrupt = true;
		return 1;
	}
	self->input_left--;
	return *self->input++;
}

/* Zero in the instruction's bits means that more of the length follows. */
static size_t read_length(struct decoder *self, size_t instruction, size_t mask)
{
	size_t length = mask, byte;

	if (instruction & mask)
		return instruction & mask;
	while ((byte = next_byte(self)) == 0)
		length += 255;
	return length + byte;
}

static void copy_literals(struct decoder *self, size_t count)
{
	self->corrupt |= count > self->input_left || count > self->room - self->size;
	if (self->corrupt)
		return;
	memcpy(self->output + self->size, self->input, count);
	self->input += count;
	self->input_left -= count;
	self->size += count;
}

static void copy_match(struct decoder *self, size_t distance, size_t length)
{
	self->corrupt |= distance > self->size || length > self->room - self->size;
	for (; !self->corrupt && length; length--, self->size++)
		self->output[self->size] = self->output[self->size - distance];
}

ssize_t lzo_decode(const uint8_t *input, size_t size, uint8_t *output, size_t room)
{
	struct decoder self = { .input = input, .input_left = size, .room = room };
	/* The previous instruction's count of literals decides what codes 0 to 15 mean. */
	size_t literals = 0;

	self.output = output;
	if (size && *input > 17)
		copy_literals(&self, literals = next_byte(&self) - 17);
	while (!self.corrupt) {
		size_t code = next_byte(&self), trailer = code, length, distance;

		if (code < 16 && !literals) {
			copy_literals(&self, literals = 3 + read_length(&self, code, 15));
			continue;
		}
		if (code < 16) {
			length = literals < MANY_LITERALS ? 2 : 3;
			distance = (next_byte(&self) << 2) + (code >> 2) + (length == 2 ? 1 : 2049);
		} else if (code < 64) {
			length = 2 + read_length(&self, code, code < 32 ? 7 : 31);
			trailer = next_byte(&self);
			trailer |= next_byte(&self) << 8;
			distance = (trailer >> 2) + (code < 32 ? FAR + ((code & 8) << 11) : 1);
			if (code < 32 && distance == FAR)
				break;
		} else {
			length = (code >> 5) + 1;
			distance = (next_byte(&self) << 3) + (code >> 2 & 7) + 1;
		}
		copy_match(&self, distance, length);
		copy_literals(&self, literals = trailer & 3);
	}
	return self.corrupt ? -1 : (ssize_t)self.size;
}
