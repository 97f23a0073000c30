"""`python -m … PROGRAM ARGUMENT…` runs a program in the owner's own environment, as pip needs to be."""

import os
import sys

from shelldon_contracts.runtime.environment import drop_stash, original_environment

if __name__ == "__main__":
    environment = original_environment()
    drop_stash()
    os.execve(sys.argv[1], sys.argv[1:], environment)
