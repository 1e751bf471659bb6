"""Execs a server as UID: `exec_server.py UID DIRECTORY... -- PROGRAM ARGUMENT...`.

It is run by file path, which avoids the cost of importing the package.

PostgreSQL refuses to run as root, and no other user can traverse BOTPLATFORM_HOME. So root opens each DIRECTORY first,
and the server accesses it through /proc/self/fd. In an ARGUMENT, {N} is replaced by the Nth directory, from 0.
"""

import os
import sys


def main() -> None:
    separator_index = sys.argv.index("--")
    uid, directories, (program, *arguments) = (
        int(sys.argv[1]),
        sys.argv[2:separator_index],
        sys.argv[separator_index + 1 :],
    )
    if uid != os.geteuid():
        descriptors = [os.open(directory, os.O_RDONLY) for directory in directories]
        for descriptor in descriptors:
            os.set_inheritable(descriptor, True)
        directories = [f"/proc/self/fd/{descriptor}" for descriptor in descriptors]
        os.setgroups([])
        os.setgid(uid)
        os.setuid(uid)
    os.chdir("/")
    os.umask(0o077)
    # A server needs none of the platform's secrets, and PGPORT or PGDATA would redirect it.
    environment = {"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}
    os.execve(program, [program, *(argument.format(*directories) for argument in arguments)], environment)


if __name__ == "__main__":
    main()
