# Sourced by `./run e2e`: installs the programs that these tests drive.
has chromium || apt_install chromium fonts-dejavu-core
