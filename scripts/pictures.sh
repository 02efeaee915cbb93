#!/bin/sh
# Makes the pictures in assets/ anew, from the demo. PYTHON must have what screenshot.py needs.
#
#     scripts/pictures.sh target/release/lalian
set -eu
lalian=$1
project=$(dirname "$0")/..
demo=$(mktemp -d)
trap 'rm -r "$demo"' EXIT
"$lalian" demo "$demo" < /dev/null

picture() {
    name=$1 size=$2
    shift 2
    "${PYTHON:-python3}" "$project/scripts/screenshot.py" "$project/assets/$name.png" --size "$size" --keys "$@" \
        -- "$lalian" "$demo"
}
picture explorer 132x28 Down Down
picture days 132x36 2 Down Down Down Down
picture problems 132x24 3 Enter Right Right
