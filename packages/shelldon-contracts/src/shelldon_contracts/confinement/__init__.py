"""The kernel's means of confining a process, which the sandbox and the fork-server share."""
