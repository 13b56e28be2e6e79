# Sourced by `./run e2e`: installs the programs that these tests drive.
has chromium || apt_install chromium fonts-dejavu-core
if [ ! -f .tools/axe/node_modules/axe-core/axe.min.js ]; then
    echo "Installing the accessibility checker axe-core into .tools."
    has npm || apt_install npm
    npm install --silent --prefix .tools/axe axe-core@4.14.1
fi
if [ ! -f .tools/label-studio/installed-1.23.2 ]; then  # its own environment: its pins are not ours
    echo "Installing Label Studio into .tools."
    [ -x "$BIN/uv" ] || "$BIN/python" -m pip install -q uv
    "$BIN/uv" venv -q --clear -p "$BIN/python" .tools/label-studio
    "$BIN/uv" pip install -q -p .tools/label-studio/bin/python label-studio==1.23.2
    touch .tools/label-studio/installed-1.23.2
fi
if ! has prometheus && [ ! -x "$BIN/prometheus" ]; then  # unpacked, because installing it starts a service
    echo "Unpacking Debian's Prometheus into .tools."
    mkdir -p .tools/prometheus
    apt-cache show prometheus >/dev/null 2>&1 || apt_install dpkg  # which fetches the package lists
    (cd .tools/prometheus && apt-get download -qq prometheus && dpkg -x prometheus_*.deb . && rm prometheus_*.deb)
    ln -sf "$PWD/.tools/prometheus/usr/bin/prometheus" "$PWD/.tools/prometheus/usr/bin/promtool" "$BIN/"
fi
if [ ! -x "$BIN/docker-compose" ] && has micromamba; then  # it checks a compose file without a Docker engine
    echo "Installing Docker Compose from conda-forge into .tools."
    micromamba create -y -q -p "$PWD/.tools/compose" --override-channels -c conda-forge docker-compose >/dev/null
    ln -sf "$PWD/.tools/compose/bin/docker-compose" "$BIN/"
fi
if [ ! -x "$BIN/nginx" ] && has micromamba; then  # a real proxy, and the server that ./run does not install
    echo "Installing nginx and Redis from conda-forge into .tools."
    micromamba create -y -q -p "$PWD/.tools/servers" --override-channels -c conda-forge nginx redis-server >/dev/null
    ln -sf "$PWD/.tools/servers/sbin/nginx" "$BIN/"
    [ -e "$BIN/redis-server" ] || ln -s "$PWD/.tools/servers/bin/redis-server" "$BIN/"
fi
if [ ! -f .tools/llama/smollm2.gguf ] && has micromamba; then  # a real OpenAI-compatible server
    echo "Installing llama.cpp from conda-forge, and a small model from Hugging Face, into .tools."
    micromamba create -y -q -p "$PWD/.tools/llama" --override-channels -c conda-forge 'llama.cpp=*=cpu*' >/dev/null
    "$BIN/python" tests/e2e/write_gguf.py .tools/llama/smollm2.gguf
fi
