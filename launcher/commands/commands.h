/* The commands of berth. Each returns the exit status, or fails. */
#pragma once

#include "launcher/code/snapshot.h"
#include "launcher/request/options.h"

typedef int command_function(const struct command_line *line, struct error *err);

command_function command_run, command_shell, command_submit, command_build;
command_function command_ps, command_exec, command_stop;
command_function command_module, command_kernel, command_jupyter;
command_function command_warm;
command_function command_overlay_create, command_overlay_merge;
command_function command_sign, command_login, command_logout;
command_function command_pull, command_push, command_image_list, command_image_inspect,
	command_image_verify, command_image_remove, command_image_prune, command_image_tag,
	command_image_export;
command_function command_dataset_list, command_dataset_show, command_dataset_publish,
	command_dataset_verify, command_dataset_retire;
command_function command_device_list, command_device_test, command_doctor;
command_function command_job_list, command_job_show, command_job_logs, command_job_cancel,
	command_job_rerun, command_job_export;

/* berth run and berth submit, with the inputs of an earlier job. */
int run_with_pins(const struct command_line *line, const struct pins *pins, struct error *err);
int submit_with_pins(const struct command_line *line, const struct pins *pins,
		     const struct code_source *source, struct error *err);
