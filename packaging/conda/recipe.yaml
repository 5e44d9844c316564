# For rattler-build; scripts/build-conda runs it.
package:
  name: emurun
  version: ${{ env.get("EMURUN_VERSION") }}

source:
  path: ../..

build:
  # libmpi.so.12 is the real MPI's in lib, and ours in lib/emurun/libraries, where nothing may look by itself.
  dynamic_linking:
    overlinking_behavior: ignore
  script:
    - meson setup package --prefix "$PREFIX" --libdir lib -Dtests=false -Dwerror=false -Dcalibration=enabled
      -Dmpi=mpich -Dpython="$PREFIX/bin/python3"
    - meson install -C package

requirements:
  build:
    - gcc_linux-64 13.*
    - gxx_linux-64 13.*
    - sysroot_linux-64 2.28.*
    - meson
    - pkg-config
    - python
  host:
    - cli11
    - fmt
    - libcapstone
    - nlohmann_json
    - tomlplusplus
    - elfutils
    - libunwind
    - pugixml
    # For emucalib.
    - libhwloc
    - mpich 4.*
    - openblas
    # The pkg-config files of those ask for these.
    - bzip2
    - liblzma-devel
    - libxml2-devel
    - zlib
    - zstd
  run:
    - python >=3.11
    - ijson
    - libopenblas
    - matplotlib-base
    - numpy
    - scipy
  ignore_run_exports:
    from_package: [bzip2, fmt, libcapstone, liblzma-devel, libxml2-devel, zlib, zstd]

about:
  summary: Predicts how long an unmodified MPI program takes on a cluster
  license: MIT
  license_file: LICENSE
