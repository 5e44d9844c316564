# For the scripts that build with conda-forge's tools. They need no root, only micromamba.

die() { echo "${0##*/}: $*" >&2; exit 2; }

# Prints the folder of an environment with those packages, which is kept for the next time.
conda_environment() {
  command -v micromamba >/dev/null || die "micromamba is missing; see https://mamba.readthedocs.io for how to install it"
  local folder
  folder=${XDG_CACHE_HOME:-$HOME/.cache}/emurun/conda-$(cksum <<<"$*" | cut -d' ' -f1)
  if [[ ! -e $folder/.complete ]]; then
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2 ||
      die "micromamba could not install $*"
    touch "$folder/.complete"
  fi
  echo "$folder"
}

# Sets $toolchain, and the variables that make Meson build for glibc 2.28 with what is in there.
use_old_toolchain() {
  toolchain=$(conda_environment sysroot_linux-64=2.28 gxx_linux-64=13 gfortran_linux-64=13 meson pkg-config patchelf \
    cli11 fmt libcapstone nlohmann_json tomlplusplus elfutils libunwind pugixml libhwloc mpich=4.3 openblas catch2=2 \
    bzip2 liblzma-devel libxml2-devel zlib zstd) || exit
  local tools=$toolchain/bin/x86_64-conda-linux-gnu
  export CC=$tools-gcc CXX=$tools-g++ FC=$tools-gfortran PKG_CONFIG=$toolchain/bin/pkg-config.bin
  export PKG_CONFIG_LIBDIR=$toolchain/lib/pkgconfig:$toolchain/share/pkgconfig CMAKE_PREFIX_PATH=$toolchain
  unset PKG_CONFIG_PATH
}

# Sets $folder from the script's first argument, and enters the sources.
take_output_folder() {
  case ${1-} in
    -h | --help) usage; exit ;;
    "" | -*) usage >&2; exit 2 ;;
  esac
  mkdir -p "$1" && [[ -w $1 ]] || die "cannot write in $1; name another folder"
  folder=$(realpath "$1")
  cd "$(dirname "$(realpath "$0")")/.."
}
