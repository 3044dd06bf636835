/* What users of Apptainer and Docker type, and berth's way to say it. */
#pragma once

/* For an option or a command that berth does not have; NULL if it is no known habit. */
const char *option_hint_for(const char *word);
/* The same, but a scheduler's meaning of the word comes first. */
const char *option_hint_for_submit(const char *word);
