calibration = get_option('calibration').require(real_mpi.found(), error_message: 'emucalib needs a real MPI')
hwloc = dependency('hwloc', version: '>=2.0', include_type: 'system', required: calibration)
real_blas = dependency('', required: false)
foreach name : calibration.allowed() ? ['openblas', 'flexiblas', 'blis', 'mkl-dynamic-lp64-seq', 'blas'] : []
  real_blas = dependency(name, method: 'pkg-config', include_type: 'system', required: false)
  real_blas = real_blas.found() ? real_blas : c.find_library(name, required: name == 'blas' and calibration.enabled())
  if real_blas.found()
    break
  endif
endforeach

has_emucalib = hwloc.found() and real_blas.found()
summary('emucalib', has_emucalib, bool_yn: true)
emucalib = []
if has_emucalib
  emucalib = executable(
    'emucalib',
    'blas.c', 'copies.c', 'job.c', 'kernels.c', 'machine.c', 'main.c', 'messages.c', 'node.c', 'options.c',
    'rapl.c',
    c_args: '-D_GNU_SOURCE',
    dependencies: [real_mpi, c.find_library('m'), hwloc, real_blas],
    # As HPL is built, for the loops that stand in for its own.
    override_options: ['optimization=3'],
    install: true,
  )
endif

emubench = executable(
  'emubench', 'bench/emubench.c',
  include_directories: '../include',
  install: true,
  install_dir: get_option('libdir') / 'emurun',
  pie: true,  # for its weak imports
  kwargs: own_mpi['mpich'],
)
