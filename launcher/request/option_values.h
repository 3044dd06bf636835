/* The parsers of option values. Each stores into a field of the type that is named here. */
#pragma once

#include "runtime/base/error.h"

typedef int option_function(const char *text, void *field, struct error *err);

option_function option_as_switch;      /* bool */
option_function option_as_text;	       /* const char * */
option_function option_as_size;	       /* uint64_t */
option_function option_as_count;       /* unsigned */
option_function option_as_duration;    /* struct duration */
option_function option_as_moment;      /* double: Unix time, from a date or a time ago */
option_function option_as_platform;    /* const char * */
option_function option_as_array;       /* struct array */
option_function option_as_device_spec; /* struct device_spec */
option_function option_as_namespaces;  /* int */
option_function option_as_pull_policy; /* enum pull_policy */
option_function option_as_annotation;  /* struct annotations */

/* These append to a struct words, so their options can be repeated. */
option_function option_append, option_append_path, option_append_name_pattern,
	option_append_variable;
