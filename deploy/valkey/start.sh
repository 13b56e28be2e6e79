#!/bin/sh
# Repairs the working folder after a crash, then runs its arguments with Valkey's settings on standard input.
# The settings come from the environment, because Compose recreates a container when that changes.
set -eu

rm -f temp-*  # of a rewrite that was cut off; its text may be deleted later

# After a power cut a file can end in zeros. A whole command ends in a line feed, so this cuts none.
for file in appendonlydir/*.incr.aof; do
    [ -s "$file" ] || continue
    for step in 65536 256 1; do
        while [ -s "$file" ] && [ "$(tail -c $step "$file" | tr -d '\000' | wc -c)" -eq 0 ]; do
            truncate -s -$step "$file"
        done
    done
    # A last script that was written only in part goes whole. The server would cut only its last command,
    # and then take the next writes for the rest of that script.
    end=$(valkey-check-aof "$file" | sed -n 's/.*ok_up_to=\([0-9]*\).*/\1/p')
    rest() { tail -c +$((end + 1)) "$file" | tr -d '\r'; }
    if [ -n "$end" ] && [ "$(rest | sed -n '3p;3q')" = MULTI ] && ! rest | grep -aqx EXEC; then
        truncate -s "$end" "$file"
    fi
done

exec "$@" <<END
requirepass "$REDIS_PASSWORD"
appendonly yes
appendfsync always
no-appendfsync-on-rewrite no
aof-use-rdb-preamble no
save ""
maxmemory $REDIS_MEMORY
maxmemory-policy noeviction
END
