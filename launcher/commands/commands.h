/* The commands of berth. Each gets its parsed options, and returns the exit status, or fails. */
#pragma once

#include "launcher/request/request.h"
#include "runtime/base/error.h"

typedef int command_function(const struct request *request, const struct words *operands,
			     struct error *err);

command_function command_run, command_submit, command_device_list, command_device_test;
/* pull, push, and the verbs of berth image: berth-image does the work. */
command_function command_image;
command_function command_dataset_list, command_dataset_show, command_dataset_publish,
	command_dataset_verify, command_dataset_retire;
command_function command_shell, command_ps, command_exec, command_stop;
command_function command_build, command_module, command_kernel, command_doctor;
