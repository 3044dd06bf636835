#include "launcher/submit/output_files.h"

#include <sys/param.h>

#include "launcher/submit/directives.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/text.h"

/* What only the node knows becomes a wildcard. */
static const char *slurm_field(const struct submission *self, char letter, int width)
{
	bool is_array = self->indices.text;

	switch (letter) {
	case '%':
		return "%";
	case 'x':
		return self->name;
	case 'u':
		return self->context->user.identity.user;
	case 'a':
		return !is_array ? "*" : width ? "*{index}" : "{index}";
	case 'A':
	case 'j':
		return letter == 'j' && is_array
			       ? (width ? "*{job}" : "{job}")
			       : format("%0*lu", width, strtoul(self->job_id, NULL, 10));
	default:
		return "*";
	}
}

static const char *slurm_file(const struct submission *self, const char *pattern,
			      const struct words *lines)
{
	const char *start = directives_directory(lines);
	struct words pieces = { 0 };

	for (const char *sign; (sign = strchr(pattern, '%')) && sign[1];) {
		char *letter;
		int width = (int)MIN(strtoul(sign + 1, &letter, 10), 10);

		words_add(&pieces, text_span(pattern, (size_t)(sign - pattern)),
			  slurm_field(self, *letter, width));
		pattern = letter + (*letter != 0);
	}
	list_add(&pieces, pattern);
	return path_normal(path_normal(self->directory, start ? start : "."),
			   text_join(&pieces, ""));
}

static void find_for_slurm(struct submission *self, const struct words *lines)
{
	const struct log_files asked = directives_slurm_logs(lines);
	const char *output = getenv_filled("SBATCH_OUTPUT"),
		   *errors = getenv_filled("SBATCH_ERROR");
	bool is_array = self->indices.text;

	output = output ? output : asked.output;
	errors = errors ? errors : asked.errors;
	self->output = slurm_file(self,
				  output     ? output
				  : is_array ? "slurm-%A_%a.out"
					     : "slurm-%j.out",
				  lines);
	self->errors = errors ? slurm_file(self, errors, lines) : NULL;
}

/* kind is o or e. A path may start with a host's name and a colon, or name a directory. */
static const char *pbs_file(const struct submission *self, const struct backend *backend,
			    const char *asked, char kind)
{
	bool is_array = strchr(self->job_id, '['), is_torque = backend == &torque_backend;
	const char *path =
		path_normal(self->directory, !asked		  ? "."
					     : strchr(asked, ':') ? strchr(asked, ':') + 1
								  : asked);

	if (is_directory(AT_FDCWD, path))
		path = format("%s/%s.%c%s%s", path, self->name, kind,
			      text_before(self->job_id, ".["),
			      is_array && !is_torque ? ".{index}" : "");
	return format("%s%s", text_replace(path, "^array_index^", "{index}"),
		      is_array && is_torque ? "-{index}" : "");
}

void output_files_announce(struct submission *self, const struct backend *backend)
{
	const struct words lines = text_split(self->document, '\n');

	if (self->submitted.log) {
		self->output = self->submitted.log;
	} else if (equal(backend->name, "slurm")) {
		find_for_slurm(self, &lines);
	} else if (backend != &kubernetes_backend) {
		const struct log_files asked = directives_pbs_logs(&lines);

		self->output = pbs_file(self, backend, asked.output, 'o');
		self->errors = pbs_file(self, backend, asked.errors, 'e');
	}
	if (!self->output)
		say("the job's output stays with its pod; read it with %s",
		    self->submitted.history ? format("berth job logs %s", self->job_id)
					    : format("kubectl logs job/%s", self->job_id));
	else
		say("the job's output goes to %s",
		    text_replace(text_replace(self->output, "{index}", "INDEX"), "{job}", "ID"));
}
