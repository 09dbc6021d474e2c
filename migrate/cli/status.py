"""The exit statuses that the commands share. What 0 and 1 mean is each command's own."""

ERROR = 2
INTERRUPTED = 130  # A shell gives 128 and the signal's number, here SIGINT.
PIPE_CLOSED = 141  # The same for SIGPIPE.
