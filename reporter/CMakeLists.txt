hitmap_component(reporter USES common PkgConfig::ncursesw PkgConfig::zlib)
