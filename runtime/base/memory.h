/*
 * berth's programs are short-lived, so values that are made once (the plan, a manifest) are
 * permanent: they are never freed. Values that are made for each file, block or request are
 * allocated and freed. Running out of memory ends the program with status 125.
 */
#pragma once

#include <stddef.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB (1ULL << 30)

/* Returns zeroed memory, which the caller frees. */
__attribute__((returns_nonnull, malloc)) void *allocate(size_t size);
__attribute__((returns_nonnull)) void *reallocate(void *memory, size_t size);
/* Returns zeroed memory that lives until the program ends. It is thread-safe. */
__attribute__((returns_nonnull)) void *allocate_permanent(size_t size);

/* The limit for a list that comes from a file, if each item is compared with all the others. */
enum { LIST_ITEMS_MAX = 10000 };

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define array_each(item, array)                                                                    \
	for (__auto_type item = &(array)[0]; item < (array) + COUNT(array); item++)

/* The body of a struct that is a growing, permanent array. A zeroed item follows the last item. */
#define LIST_OF(type)                                                                              \
	{                                                                                          \
		type *items;                                                                       \
		size_t count;                                                                      \
	}

__attribute__((returns_nonnull)) void *list_make_room(void *items, size_t count, size_t size);

#define list_add(list, ...)                                                                        \
	do {                                                                                       \
		__typeof__(*(list)->items) added_ = __VA_ARGS__;                                   \
		(list)->items =                                                                    \
			list_make_room((list)->items, (list)->count, sizeof(__typeof__(added_)));  \
		(list)->items[(list)->count++] = added_;                                           \
	} while (0)

#define list_each(item, list)                                                                      \
	for (__auto_type item = (list)->items; item && item < (list)->items + (list)->count; item++)

/* Once the list has an item, items is NULL-terminated, as exec requires. */
struct words LIST_OF(const char *);
