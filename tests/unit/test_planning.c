/* Each planning step against a table of cases. Run it in an empty directory. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "launcher/planning/binds.h"
#include "launcher/planning/command.h"
#include "launcher/planning/limits.h"
#include "launcher/planning/native.h"
#include "launcher/planning/planner.h"
#include "launcher/planning/threads.h"
#include "launcher/planning/variables.h"
#include "launcher/request/modes.h"
#include "launcher/request/options.h"
#include "launcher/view/view.h"
#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/plan/environment.h"

/* typed is what follows berth run. */
static struct request request_of(const char *typed)
{
	struct command_line line;
	struct error err;

	CHECK(options_parse(&run_syntax, (char *const *)text_split(typed, ' ').items, &line,
			    &err) == 0,
	      "%s: %s", typed, err.text);
	return request_from_operands(&line.options.run.job, &line.operands);
}

/* A failure is expected as "!" and the start of its message. */
static void expect(const char *typed, const char *found, const struct error *err,
		   const char *expected)
{
	found = found ? found : format("!%s", err->text);
	CHECK(*expected == '!' ? after(found, expected) != NULL : equal(found, expected),
	      "%s: got '%s', and not '%s'", typed, found, expected);
}

static const char *describe_limit(const struct limit *limit)
{
	return limit->origin.kind ? format("%.0f from %s", limit->value, origin_text(limit->origin))
				  : "none";
}

#define FROM_SLURM(value)                                                                          \
	{                                                                                          \
		value, { ORIGIN_ALLOCATION, "Slurm" }, BY_SCHEDULER                                \
	}

TEST(options_only_tighten_an_allocation_and_defaults_hold_only_without_one)
{
	static const struct allocation none = { 0 }, unlimited = { .scheduler = "slurm" };
	static const struct allocation slurm = { .scheduler = "slurm",
						 .memory_bytes = FROM_SLURM(2048),
						 .seconds = FROM_SLURM(60),
						 .cpus = FROM_SLURM(1),
						 .more_memory = "",
						 .more_time = "" };
	static const struct config config = { .default_memory = 512,
					      .default_time = 30,
					      .default_grace = 7 };
	static const struct {
		const struct allocation *allocation;
		const char *typed;
		size_t limit;
		const char *expected;
	} rows[] = {
#define AT(member) offsetof(struct limits, member)
		{ &none, "i", AT(memory_bytes), "512 from default_memory" },
		{ &none, "--memory 4K i", AT(memory_bytes), "4096 from --memory" },
		{ &unlimited, "i", AT(memory_bytes), "none" },
		{ &slurm, "i", AT(memory_bytes), "2048 from Slurm" },
		{ &slurm, "--memory 1K i", AT(memory_bytes), "1024 from --memory" },
		{ &slurm, "--memory 2K i", AT(memory_bytes), "2048 from Slurm" },
		{ &slurm, "--memory 3K i", AT(memory_bytes), "!--memory 3" },
		{ &none, "i", AT(seconds), "30 from default_time" },
		{ &unlimited, "i", AT(seconds), "none" },
		{ &slurm, "--time 10s i", AT(seconds), "10 from --time" },
		{ &slurm, "--time 61s i", AT(seconds), "!--time 61s is more than" },
		{ &none, "--time 0s i", AT(seconds), "!--time must be more than 0" },
		{ &slurm, "i", AT(grace_seconds), "7 from default_grace" },
		{ &none, "--grace 0s i", AT(grace_seconds), "0 from --grace" },
		{ &none, "--cpus 1 i", AT(cpus), "1 from --cpus" },
		{ &slurm, "i", AT(cpus), "1 from Slurm" },
		{ &slurm, "--cpus 2 i", AT(cpus), "!--cpus 2 is more than the 1 of Slurm" },
	};
	struct error err;

	array_each (row, rows) {
		const struct request request = request_of(row->typed);
		struct limits limits = { 0 };
		bool works = plan_limits(&request.options.limits, row->allocation, &config, &limits,
					 &err) == 0;

		expect(row->typed,
		       works ? describe_limit((void *)((char *)&limits + row->limit)) : NULL, &err,
		       row->expected);
	}
}

TEST(ranks_divide_only_the_cpus_that_they_share)
{
	static const struct {
		enum origin_kind origin;
		unsigned ranks;
		bool are_per_rank;
		unsigned expected;
	} rows[] = {
		{ ORIGIN_ALLOCATION, 0, false, 8 },  { ORIGIN_ALLOCATION, 4, false, 2 },
		{ ORIGIN_ALLOCATION, 16, false, 1 }, { ORIGIN_ALLOCATION, 4, true, 8 },
		{ ORIGIN_OPTION, 4, false, 8 },
	};

	array_each (row, rows) {
		const struct limit cpus = { 8, .origin = origin_of(row->origin) };
		const struct allocation allocation = { .cpus = cpus,
						       .cpus_are_per_rank = row->are_per_rank,
						       .step = { row->ranks ? "step" : NULL,
								 .ranks = row->ranks } };

		CHECK(threads_per_rank(&cpus, &allocation) == row->expected, "row %td", row - rows);
	}
}

TEST(binds_are_planned_or_refused)
{
	static const struct {
		const char *typed, *expected;
	} rows[] = {
		{ "-b /usr i", "/usr on /usr" },
		{ "-b /usr:/a/../b:RO i", "/usr on /b, read-only" },
		{ "-b /usr::ro i", "/usr on /usr, read-only" },
		{ "-b /usr:/a\\:b i", "/usr on /a:b" },
		{ "-b /usr:/a -b /usr:/a:ro i", "/usr on /a, read-only" },
		{ "-b /usr:/a -b /etc:/a i",
		  "!--bind /etc:/a: /a is already the place of --bind /usr:/a" },
		{ "-b /usr:ro i", "!--bind /usr:ro: the mode comes third" },
		{ "-b /usr:a i", "!--bind /usr:a: the destination must be an absolute" },
		{ "-b /usr:/a:rx i", "!--bind /usr:/a:rx: 'rx' is neither" },
		{ "-b /usr:/ i", "!--bind /usr:/: a bind on / would hide" },
		{ "-b absent:/a i", "!--bind absent:/a: absent: No such file" },
	};
	struct error err;

	array_each (row, rows) {
		const struct request request = request_of(row->typed);
		struct mounts mounts = { 0 };
		struct words found = { 0 };
		bool works = plan_bind_options(&request.options.mounts.binds, &mounts, &err) == 0;

		list_each (bind, &mounts)
			list_add(&found, format("%s on %s%s", bind->source, bind->target,
						bind->read_only ? ", read-only" : ""));
		expect(row->typed, works ? text_join(&found, "; ") : NULL, &err, row->expected);
	}
}

TEST(the_strongest_source_of_a_variable_wins)
{
	static const struct {
		const char *typed, *name, *expected;
	} rows[] = {
		{ "i", "ON_HOST", "host from the host" },
		{ "--clean-env i", "ON_HOST", "unset from --clean-env" },
		{ "--clean-env -e ON_HOST i", "ON_HOST", "host from --env" },
		{ "i", "IN_IMAGE", "image from the image" },
		{ "i", "CONFIGURED", "config from berth.json" },
		{ "-e CONFIGURED=flag i", "CONFIGURED", "flag from --env" },
		{ "--clean-env i", "SLURM_JOB_ID", "host from the scheduler or MPI launcher" },
		{ "i", "HOME", "/home/alice from berth" },
		{ "i", "BERTH_REGISTRY_PASSWORD",
		  "unset from the host's is left out: it is a login for berth" },
	};
	const struct words image =
		text_split("IN_IMAGE=image CONFIGURED=image SLURM_JOB_ID=image HOME=/root", ' ');
	const struct settings configured = {
		&(struct setting){ "CONFIGURED=config", "berth.json", 1 }, 1
	};
	struct error err;

	array_each (row, rows)
		setenv(row->name, "host", true);
	array_each (row, rows) {
		const struct request request = request_of(row->typed);
		const struct environment_options *asked = &request.options.environment;
		struct plan plan = { .identity = { .user = "alice", .home = "/home/alice" },
				     .directory = "/job" };

		assert_int_equal(plan_user_environment(asked, &configured, &plan.environment, &err),
				 0);
		plan_inherited_environment(asked, &image, &(struct allocation){ 0 }, "/job", &plan);

		const struct variable *found = environment_find(&plan.environment, row->name);

		expect(row->typed,
		       format("%s from %s", found->value ? found->value : "unset",
			      origin_text(found->origin)),
		       &err, row->expected);
	}
}

TEST(the_command_comes_from_the_user_or_from_the_image)
{
	static const struct {
		const char *typed, *entrypoint, *cmd, *expected;
	} rows[] = {
		{ "i mine x", "enter", "own", "mine x, from the command line" },
		{ "i -- mine", NULL, NULL, "mine, from the command line" },
		{ "i", "enter", "own", "enter own, from the image" },
		{ "i", NULL, "own", "own, from the image" },
		{ "--use-entrypoint i mine", "enter", "own",
		  "enter mine, from the image's entrypoint and the command line" },
		{ "--use-entrypoint i mine", NULL, "own", "mine, from the command line" },
		{ "i", NULL, NULL, "!image i has no command of its own" },
	};
	struct error err;

	array_each (row, rows) {
		const struct request request = request_of(row->typed);
		const struct project project = { path_absolute("."), .command = request.command };
		struct image_record image = { .reference = request.image };
		struct plan plan = { .directory = project.workdir };

		words_add(&image.entrypoint, row->entrypoint);
		words_add(&image.cmd, row->cmd);

		bool works = plan_command(&request.options.command, &project, &image,
					  &(struct servers){ 0 }, &plan, &err) == 0;
		const struct words whole = plan_whole_command(&plan);

		expect(row->typed,
		       works ? format("%s, from %s", text_join(&whole, " "),
				      origin_text(plan.command_origin))
			     : NULL,
		       &err, row->expected);
	}
}

static struct request as_typed(struct request request)
{
	return request;
}

static struct request as_saved(struct request request)
{
	return request_for_saving(request, "/workspace");
}

/* Describes the parts of a plan in which the kinds of job differ. */
static const char *describe_plan(const struct plan *plan, const char *home)
{
	struct words facts = { 0 };
	bool has_placeholders = false;

	list_each (mount, &plan->mounts)
		has_placeholders |= mount->kind == MOUNT_PLACEHOLDER;
	words_add(&facts, view_on_host(&plan->mounts, path_absolute("work")) ? "workdir" : NULL,
		  view_holds_mounts(&plan->mounts, home) ? "home" : NULL,
		  is_directory(AT_FDCWD, path_join(home, "models")) ? "creates" : NULL,
		  plan->keeping != KEEP_NOTHING ? "keeps" : NULL,
		  plan->limits.memory_bytes.value > 0 ? "limits" : NULL,
		  plan->identity.as_root ? "root" : NULL,
		  plan->root.upper && !has_placeholders ? "saves" : NULL,
		  plan->preflight ? "stops" : NULL);
	return text_join(&facts, " ");
}

TEST(each_kind_of_job_differs_only_as_it_should)
{
	static const struct {
		struct request (*mode)(struct request);
		const char *expected;
	} rows[] = {
		{ as_typed, "workdir home creates keeps limits" },
		{ as_saved, "workdir home creates keeps limits saves" },
		{ request_for_build, "limits root" },
		{ request_for_probe, "workdir home creates" },
		{ request_for_preflight, "workdir home stops" },
	};
	struct planned_job job;
	struct error err;

	assert_int_equal(make_directories(AT_FDCWD, "work", 0700), 0);
	array_each (row, rows) {
		const char *home = path_absolute(format("home%td", row - rows));
		const struct request request = row->mode(
			request_of("--memory 1G --no-mount /datasets --gpus none -w work i"));
		const struct context context = {
			.user = { { .user = "alice", .home = home }, home },
			.config = { .home_paths = words_of("models/"), .keep_results = true },
		};
		const struct plan_inputs inputs = { &request, &context,
						    .personality = &native_personality };

		assert_int_equal(make_directories(AT_FDCWD, home, 0700), 0);

		bool works = planner_start(&inputs, &job, &err) == 0;

		job_devices_release(&job.devices);
		expect(format("row %td", row - rows), works ? describe_plan(&job.plan, home) : NULL,
		       &err, row->expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			options_only_tighten_an_allocation_and_defaults_hold_only_without_one),
		cmocka_unit_test(ranks_divide_only_the_cpus_that_they_share),
		cmocka_unit_test(binds_are_planned_or_refused),
		cmocka_unit_test(the_strongest_source_of_a_variable_wins),
		cmocka_unit_test(the_command_comes_from_the_user_or_from_the_image),
		cmocka_unit_test(each_kind_of_job_differs_only_as_it_should),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
