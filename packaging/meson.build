# Installs what is not compiled. Every link and path between installed files is relative, so the prefix may be moved.
prefix = get_option('prefix')
bindir = prefix / get_option('bindir')
libdir = prefix / get_option('libdir')
datadir = prefix / get_option('datadir')
own_data = datadir / 'emurun'
own_docs = datadir / 'doc/emurun'

# The name of each command, and where the build can run it.
commands = {
  'emurun': emurun.full_path(),
  'emurecord': emurecord.full_path(),
  'emureplay': emureplay.full_path(),
}
if has_emucalib
  commands += {'emucalib': emucalib.full_path()}
endif

scripts = meson.project_source_root() / 'scripts'
data_from_bin = run_command(relative_path, own_data, bindir, check: true).stdout()
foreach script : ['emufit', 'emucheck', 'emureport', 'emuscale', 'emusweep', 'emutune', 'build-hpl', 'huge-pages']
  name = script.startswith('emu') ? script : 'emurun-' + script
  configure_file(
    input: scripts / script,
    output: script,
    command: ['sed', '1s|^#!/usr/bin/python3|#!@0@|'.format(get_option('python')), '@INPUT@'],
    capture: true,
    install_dir: own_data,
    install_mode: 'rwxr-xr-x',
  )
  install_symlink(name, install_dir: bindir, pointing_to: data_from_bin / script)
  commands += {name: scripts / script}
endforeach

caches = ['__pycache__']
foreach tool : ['fit', 'fit/benchmarks', 'check', 'report', 'scale', 'sweep', 'tune']
  caches += tool / '__pycache__'
endforeach
install_subdir(scripts / 'emutools', install_dir: own_data, exclude_directories: caches)
install_subdir(scripts / 'hpl', install_dir: own_data)
install_data(scripts / 'fetch-debian-source', install_dir: own_data, install_mode: 'rwxr-xr-x')
# emusweep watches the shim, to tell stale results, and emufit runs emubench.
install_symlink(
  'lib',
  install_dir: own_data,
  pointing_to: run_command(relative_path, libdir / 'emurun', own_data, check: true).stdout(),
)

# The binaries hold their own copies of these, which are here to start one's own from.
install_subdir('../platforms', install_dir: own_data, exclude_files: ['meson.build', 'embed.py'], exclude_directories: 'recipes')
install_subdir('../profiles', install_dir: own_data, exclude_files: 'meson.build')

install_data('../README.md', '../CHANGELOG.md', '../LICENSE', install_dir: own_docs)
install_subdir('../docs', install_dir: own_docs)
install_subdir('../examples', install_dir: own_docs, exclude_files: 'meson.build')
install_subdir('../calib', install_dir: own_docs, exclude_files: ['meson.build', '.gitignore'])

package_facts = {'VERSION': meson.project_version()}
foreach key, folder : {'PREFIX': prefix, 'INCLUDEDIR': prefix / get_option('includedir')}
  package_facts += {key: run_command(relative_path, folder, libdir / 'pkgconfig', check: true).stdout().replace(' ', '\\ ')}
endforeach
configure_file(input: 'emurun.pc.in', output: 'emurun.pc', configuration: package_facts, install_dir: libdir / 'pkgconfig')

bash_folder = datadir / 'bash-completion/completions'
generated = {'emurun': bash_folder, '_emurun': datadir / 'zsh/site-functions'}
command_paths = []
foreach name, path : commands
  command_paths += name + '=' + path
  generated += {name + '.1': prefix / get_option('mandir') / 'man1'}
  # bash-completion looks for a file of the command's name.
  if name != 'emurun'
    install_symlink(name, install_dir: bash_folder, pointing_to: 'emurun')
  endif
endforeach
outputs = []
output_folders = []
foreach file, folder : generated
  outputs += file
  output_folders += folder
endforeach

manual = custom_target(
  'manual',
  output: outputs,
  command: [python, '-B', files('generate.py'), '@OUTDIR@', meson.project_version(), own_docs / 'README.md', command_paths],
  depends: [emurun, emucalib, emurecord, emureplay],
  depfile: 'manual.d',
  install: true,
  install_dir: output_folders,
)

# For the tests that run `meson install --no-rebuild`.
installed = [emurun, shim, emucalib, emubench, replay_tools, manual]

# Warnings are errors for those who work on emurun, and must not stop a user who has a newer compiler.
meson.add_dist_script('sh', '-c', 'sed -i s/werror=true/werror=false/ "$MESON_DIST_ROOT/meson.build"')
