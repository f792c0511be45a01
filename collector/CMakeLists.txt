hitmap_component(collector USES common PkgConfig::libdw PkgConfig::libelf PkgConfig::capstone
                 PkgConfig::libbpf PkgConfig::libdebuginfod PkgConfig::zlib PkgConfig::liblzma
                 PkgConfig::liblz4 ${IBERTY_LIBRARY})
set_source_files_properties(symbols/demangle.c PROPERTIES COMPILE_OPTIONS -isystem${IBERTY_HEADERS})
