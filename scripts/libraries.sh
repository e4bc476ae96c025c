# shellcheck shell=bash
# For the scripts that pack a binary. Its libraries are those in SYSROOT, which scripts/sysroot has made, or else this
# system's.
sysroot=${SYSROOT:+$(realpath "$SYSROOT")}
architecture=$(if [ -n "$sysroot" ]; then cat "$sysroot/var/lib/dpkg/arch"; else dpkg --print-architecture; fi)
triplet=$(echo "$architecture-linux-gnu" | sed 's/amd64/x86_64/; s/arm64/aarch64/')

query() { dpkg-query --admindir="$sysroot/var/lib/dpkg" "$@"; }

# The paths that these print lack the sysroot.
loader_of() { readelf --program-headers "$1" | sed -n 's/.*interpreter: \(.*\)]/\1/p'; }

# Not ldd, which runs the loader and so works for one architecture only.
libraries_of() {
    local -A seen=()
    local files=("$1") name directory
    while [ ${#files[@]} -gt 0 ]; do
        for name in $(readelf --dynamic "${files[0]}" | sed -n 's/.*(NEEDED).*\[\(.*\)]/\1/p'); do
            [[ -z ${seen[$name]:-} && $name != ld-linux* ]] || continue
            seen[$name]=yes
            directory=/lib/$triplet
            [ -e "$sysroot$directory/$name" ] || directory=/usr/lib/$triplet
            echo "$directory/$name"
            files+=("$sysroot$directory/$name")
        done
        files=("${files[@]:1}")
    done
}

# The packages of a binary's libraries. Since /usr was merged, dpkg may know a file by either of its names.
packages_of() {
    local library real
    for library in $(libraries_of "$1"); do
        real=$(realpath "$sysroot$library")
        real=${real#"$sysroot"}
        query --search "$real" 2>/dev/null || query --search "${real#/usr}"
    done | grep -v '^diversion ' | sed 's/: .*//' | sort -u
}
