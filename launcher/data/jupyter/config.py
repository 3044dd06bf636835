"""The settings of a Jupyter server that berth starts.

Jupyter reads this in place of the image's and the user's files, which often turn the token off.
"""
import logging
import os
import signal
import sys

c = get_config()  # noqa: F821
token = os.environ["BERTH_JUPYTER_TOKEN"]

# Jupyter Server 2, Jupyter Server 1 and Notebook 6 each warn about the older ones' settings.
if "jupyter_server.auth.identity" in sys.modules:
    c.IdentityProvider.token = token
elif "jupyter_server.serverapp" in sys.modules:
    c.ServerApp.token = token
else:
    c.NotebookApp.token = token


def hide_token(make_record, secret):
    """Jupyter logs the addresses of requests, and others may be able to read a job's log."""
    def make_safe_record(*arguments, **keywords):
        record = make_record(*arguments, **keywords)
        try:
            message = record.getMessage()
        except (TypeError, ValueError):
            return record
        if secret in message:
            record.msg, record.args = message.replace(secret, "(hidden)"), ()
        return record
    return make_safe_record


def shut_down(number, frame):
    """Ctrl-C may arrive twice, from Slurm and from berth, and must not break off the shutdown."""
    signal.signal(number, signal.SIG_IGN)
    os.kill(os.getpid(), signal.SIGTERM)


logging.setLogRecordFactory(hide_token(logging.getLogRecordFactory(), token))
signal.signal(signal.SIGINT, shut_down)
