tools_folder = get_option('datadir') / 'emurun'
install_subdir('emutools', install_dir: tools_folder, exclude_directories: ['__pycache__', 'fit/__pycache__', 'check/__pycache__', 'report/__pycache__', 'sweep/__pycache__', 'tune/__pycache__'])

# A relative link, so that the prefix may be moved.
up_from_bin = ''
foreach _ : get_option('bindir').split('/')
  up_from_bin += '../'
endforeach
foreach tool : ['emufit', 'emucheck', 'emureport', 'emusweep', 'emutune']
  install_data(tool, install_dir: tools_folder, install_mode: 'rwxr-xr-x')
  install_symlink(tool, install_dir: get_option('bindir'), pointing_to: up_from_bin / tools_folder / tool)
endforeach
