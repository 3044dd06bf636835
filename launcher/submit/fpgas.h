/* Decides which FPGAs a queued job asks for, from --fpgas, its script's --gres or its xclbins. */
#pragma once

#include "launcher/devices/needs.h"
#include "launcher/request/request.h"
#include "launcher/submit/submission.h"

/* Without --fpgas, copies the FPGAs of the script's own --gres into the request. */
void fpgas_read_script(struct submission *submission, const struct backend *backend,
		       struct request *request);
/* Fills in the submission's fpgas. It may be called again once more files are known. */
int fpgas_decide(struct submission *submission, const struct backend *backend,
		 const struct needs *needs, struct error *err);
/* Warns if the job names an xclbin, and would start with neither a card nor an emulator. */
void fpgas_warn_if_missing(const struct submission *submission, const struct needs *needs);
