#!/bin/bash
# Installs the Debian or Ubuntu packages that are missing from the named sets, and says which.
# A set is every tests/packages/SET*.txt.
#
#   install-packages.sh SET...
set -euo pipefail
lists=()
for set in "$@"; do lists+=("$(dirname "$0")/packages/$set"*.txt); done
mapfile -t wanted < <(sed 's/#.*//' "${lists[@]}" | tr -s ' \t' '\n' | sed '/^$/d' | sort -u)

if ! command -v dpkg-query >/dev/null; then
	echo "This is not Debian or Ubuntu. Install the equivalents of: ${wanted[*]}" >&2
	exit 0
fi
missing=()
for package in "${wanted[@]}"; do
	status=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null || true)
	[[ $status == installed* ]] || missing+=("$package")
done
[ "${#missing[@]}" != 0 ] || exit 0

echo "Installing: ${missing[*]}" >&2
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
"${apt[@]}" update >&2 || echo "Some package lists could not be updated; trying those at hand." >&2
"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
