"""Making this machine look like others to a pet that is about to start."""

import os
import resource
import shutil
from pathlib import Path

import pytest
from harness import require

from shelldon_contracts.confinement import landlock, seccomp
from shelldon_contracts.confinement.kernel import checked
from shelldon_contracts.runtime.process import libc

_NEW_USER = 0x10000000
NO_LANDLOCK = (seccomp.Rule("landlock_create_ruleset"),)
NO_NAMESPACES = (seccomp.Rule("unshare"), seccomp.Rule("clone", argument=0, any_bit=0x7E020000))
KERNELS = {"pi": NO_LANDLOCK, "ubuntu": NO_NAMESPACES, "bare": NO_LANDLOCK + NO_NAMESPACES}


def pretend(pet, kernel, user="root"):
    if kernel == "pi":
        require(shutil.which("bwrap"), "bubblewrap")
    if kernel == "ubuntu":
        require(landlock.version() >= landlock.LEAST_VERSION, "Landlock")
    if user == "root" and os.getuid():
        pytest.skip("this test needs root")
    hiding = seccomp.build(KERNELS[kernel], recent_calls=True)

    def before_exec():
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30,) * 2)
        if user != "root" and os.getuid() == 0:
            # An ordinary id with no capabilities, that can still read a Python installed for root.
            checked(libc.unshare(_NEW_USER))
            for name, text in (("setgroups", "deny"), ("uid_map", "1000 0 1"), ("gid_map", "1000 0 1")):
                Path("/proc/self", name).write_text(text)
        checked(libc.prctl(38, 1, 0, 0, 0))
        seccomp.install(hiding)

    pet.before_exec = before_exec
    return pet
