hitmap_component(collector USES common PkgConfig::libdw PkgConfig::libelf PkgConfig::capstone
                 PkgConfig::libdebuginfod PkgConfig::zlib PkgConfig::liblzma ${IBERTY_LIBRARY})
