# Sourced by `./run e2e`: installs the programs that these tests drive.
has chromium || apt_install chromium fonts-dejavu-core
if [ ! -f .tools/label-studio/installed-1.23.2 ]; then  # its own environment: its pins are not ours
    echo "Installing Label Studio into .tools."
    [ -x "$BIN/uv" ] || "$BIN/python" -m pip install -q uv
    "$BIN/uv" venv -q --clear -p "$BIN/python" .tools/label-studio
    "$BIN/uv" pip install -q -p .tools/label-studio/bin/python label-studio==1.23.2
    touch .tools/label-studio/installed-1.23.2
fi
