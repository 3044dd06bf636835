#include "launcher/schedulers/array.h"

#include "runtime/base/text.h"
#include "runtime/base/units.h"

/* Slurm's own ceiling for MaxArraySize. */
enum { INDICES_MAX = 4000001 };

static unsigned length_of(const struct index_range *range)
{
	return (range->last - range->first) / range->step + 1;
}

static int parse_range(const char *text, struct index_range *range, struct error *err)
{
	struct words stepped = text_split(text, ':'), ends = text_split(stepped.items[0], '-');

	range->step = 1;
	if (stepped.count > ends.count || ends.count > 2)
		return fail(err, "'%s' is no range", text);
	if (parse_index(ends.items[0], &range->first, err) < 0 ||
	    parse_index(ends.items[ends.count - 1], &range->last, err) < 0 ||
	    (stepped.count > 1 && parse_count(stepped.items[1], &range->step, err) < 0))
		return -1;
	return range->first <= range->last ? 0 : fail(err, "'%s' runs backwards", text);
}

static int parse_all(const char *text, struct array *array, struct error *err)
{
	const char *throttle = strchr(text, '%');
	struct words ranges = text_split(text_before(text, "%"), ','), clean = { 0 };
	struct index_range range;

	list_each (piece, &ranges) {
		if (parse_range(*piece, &range, err) < 0)
			return -1;
		if (length_of(&range) > INDICES_MAX - array->count)
			return fail(err, "it has more than %d indices", INDICES_MAX);
		array->count += length_of(&range);
		list_add(&array->ranges, range);
		list_add(&clean, length_of(&range) == 1 ? format("%u", range.first)
				 : range.step == 1
					 ? format("%u-%u", range.first, range.last)
					 : format("%u-%u:%u", range.first, range.last, range.step));
	}
	if (throttle && parse_count(throttle + 1, &array->at_once, err) < 0)
		return -1;
	array->text = format("%s%s", text_join(&clean, ","),
			     throttle ? format("%%%u", array->at_once) : "");
	return 0;
}

int array_parse(const char *text, struct array *array, struct error *err)
{
	*array = (struct array){ 0 };
	return parse_all(text, array, err) < 0
		       ? fail_advice(err, "write it like 0-9, 1-99:2, 1,5,7 or 0-99%%4")
		       : 0;
}

unsigned array_index_at(const struct array *array, unsigned position)
{
	const struct index_range *range = array->ranges.items;

	for (; position >= length_of(range); range++)
		position -= length_of(range);
	return range->first + position * range->step;
}

unsigned array_position_of(const struct array *array, unsigned index)
{
	unsigned position = 0;

	list_each (range, &array->ranges) {
		if (index >= range->first && index <= range->last &&
		    (index - range->first) % range->step == 0)
			return position + (index - range->first) / range->step;
		position += length_of(range);
	}
	return position;
}

const char *array_text_of(const struct indices *indices)
{
	struct words ranges = { 0 };

	for (size_t first = 0, last = 0; first < indices->count; first = ++last) {
		while (last + 1 < indices->count &&
		       indices->items[last + 1] == indices->items[last] + 1)
			last++;
		list_add(&ranges, first == last ? format("%u", indices->items[first])
						: format("%u-%u", indices->items[first],
							 indices->items[last]));
	}
	return text_join(&ranges, ",");
}
