/* The FPGAs that a queued job asks for: by --fpgas, by its script's --gres, or by its xclbins. */
#pragma once

#include "launcher/devices/needs.h"
#include "launcher/request/request.h"
#include "launcher/submit/submission.h"

/* Without --fpgas, the script's own request takes that place in the request. */
void fpgas_read_script(struct submission *submission, const struct backend *backend,
		       struct request *request);
/* Fills in the submission's fpgas. It may be called again once more files are known. */
int fpgas_decide(struct submission *submission, const struct backend *backend,
		 const struct needs *needs, struct error *err);
/* For a job that names an xclbin, and would start with neither a card nor an emulator. */
void fpgas_warn_if_missing(const struct submission *submission, const struct needs *needs);
